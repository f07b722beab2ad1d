import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { describe, expect, it, onTestFinished } from "vitest";
import { readManifest } from "../../client/serve/manifest.ts";
import { ROOT, readWranglerConfigs } from "../../scripts/wrangler-config.ts";
import { type CliOptions, Program } from "../support/cli.ts";
import { startGateway } from "../support/gateway.ts";
import { reply, startReceiver } from "../support/receiver.ts";
import { codeOf } from "../support/runaways.ts";
import { scratchDir } from "../support/scratch.ts";
import { startCloudflare } from "./cloudflare.ts";

const DENY = { hookSpecificOutput: { hookEventName: "PreToolUse", permissionDecision: "deny" } };

/** The strictest of the limits that Cloudflare has stated for a Worker's upload, which is the free plan's. */
const MAX_WORKER_BYTES = { plain: 64_000_000, gzipped: 3_000_000 };

function deploy(args: string[], options?: CliOptions) {
  return new Program(["--import", "tsx", "scripts/deploy.ts", ...args], { cwd: ROOT, ...options }).ended;
}

it("boots the bundles of a dry run, which fit Cloudflare's limits, judge, deliver and serve the console", async () => {
  const workersDir = scratchDir();
  const cloudflare = await startCloudflare();
  expect(await deploy(["--dry-run", "--outdir", workersDir], { env: cloudflare.env })).toMatchObject({ code: 0 });
  expect(cloudflare.writes()).toBe(0);

  for (const { name, modules } of readManifest(workersDir)) {
    const upload = Buffer.concat(modules.map((path) => readFileSync(join(workersDir, path))));
    expect(upload.length, name).toBeLessThan(MAX_WORKER_BYTES.plain);
    expect(gzipSync(upload).length, name).toBeLessThan(MAX_WORKER_BYTES.gzipped);
  }

  const gateway = await startGateway({ workersDir, vars: { OUTBOUND_CONNECTIONS: 6, EVENTS_PER_SECOND: 1000 } });
  onTestFinished(gateway.stop);
  const [tenant, guard, audit] = await Promise.all([gateway.tenant(), startReceiver(DENY), startReceiver()]);
  await tenant.hook({ handler: guard.handler, if: "Bash(touch *)" });
  await tenant.hook({ handler: audit.handler, mode: "non-blocking" });

  const sent = await tenant.send("PreToolUse");
  expect(sent.json).toMatchObject(DENY);
  expect(await tenant.trace(sent)).toMatchObject({ verdict: "block" });
  expect((await audit.received())[0].json).toMatchObject({ tool_name: "Bash" });
  await tenant.hook({
    event: "UserPromptSubmit",
    handler: codeOf('return { decision: "block", reason: "By code." };'),
  });
  expect((await tenant.send("UserPromptSubmit")).json).toEqual({ decision: "block", reason: "By code." });
  expect((await gateway.request("GET", "/console/")).text).toContain("<html");
  for (const event of ["Stop", "SubagentStart", "SessionStart", "Notification"]) {
    expect((await tenant.send(event)).status).toBeLessThan(300);
  }
});

describe("a deploy to a scripted Cloudflare", async () => {
  const cloudflare = await startCloudflare();
  const home = scratchDir();
  const savedFile = () => join(home, ".hookyard/deployments", readdirSync(join(home, ".hookyard/deployments"))[0]);

  it("can break off and be run again, and leaves only the router public", async () => {
    cloudflare.broken.add("hookyard-state/subdomain");
    expect(await deploy([], { home, env: cloudflare.env })).toMatchObject({ code: 1 });
    const { ENCRYPTION_KEY } = cloudflare.secrets("hookyard-state");
    expect(ENCRYPTION_KEY).toHaveLength(43);

    cloudflare.broken.clear();
    const { code, stdout, stderr } = await deploy([], { home, env: cloudflare.env });
    expect(code, stderr).toBe(0);
    expect([...cloudflare.workers.keys()].sort()).toEqual(
      readWranglerConfigs()
        .map(({ name }) => name)
        .sort(),
    );
    expect([...cloudflare.publicWorkers]).toEqual(["hookyard"]);
    expect([...cloudflare.queues.values()]).toMatchObject([{ consumers: [{ script: "hookyard-delivery" }] }]);
    expect(cloudflare.workers.get("hookyard-tool").bindings).toContainEqual({
      name: "EVENTS_PER_SECOND",
      type: "json",
      json: 1000,
    });

    const { encryptionKey, operatorToken } = JSON.parse(readFileSync(savedFile(), "utf8"));
    expect(statSync(savedFile()).mode & 0o777).toBe(0o600);
    expect(encryptionKey).toBe(ENCRYPTION_KEY);
    expect(cloudflare.secrets("hookyard-management")).toEqual({ ENCRYPTION_KEY, OPERATOR_TOKEN: operatorToken });
    expect(cloudflare.secrets("hookyard-tool")).toEqual({ ENCRYPTION_KEY });
    expect(cloudflare.secrets("hookyard")).toEqual({});
    for (const secret of [encryptionKey, operatorToken]) expect(stdout + stderr).not.toContain(secret);
  });

  it("changes nothing with no encryption key, with another one, or when it cannot tell", async () => {
    const writes = cloudflare.writes();
    const otherKey = { ...cloudflare.env, HOOKYARD_ENCRYPTION_KEY: "x".repeat(43) };
    const refusal = (message: RegExp) => ({ code: 1, stderr: expect.stringMatching(message) });

    expect(await deploy([], { env: cloudflare.env })).toMatchObject(refusal(/Set HOOKYARD_ENCRYPTION_KEY, or restore/));
    expect(await deploy([], { home, env: otherKey })).toMatchObject(refusal(/not the one that this gateway's data/));
    cloudflare.broken.add("hookyard-state/secrets");
    expect(await deploy([], { env: cloudflare.env })).toMatchObject(refusal(/"wrangler secret list --name" failed/));
    expect(cloudflare.writes()).toBe(writes);
  });

  it("replaces the encryption key, has every tenant encrypted anew, and then refuses the old key", async () => {
    cloudflare.broken.clear();
    const { ENCRYPTION_KEY: oldKey, OPERATOR_TOKEN } = cloudflare.secrets("hookyard-management");
    const gateway = await startReceiver(reply.inTurn({ data: [], nextCursor: "next" }, { data: [] }));
    const { code, stdout, stderr } = await deploy(["--rotate-key", gateway.url], { home, env: cloudflare.env });
    expect(code, stderr).toBe(0);

    const { encryptionKey } = JSON.parse(readFileSync(/are in (\S+json)/.exec(stdout)[1], "utf8"));
    expect(encryptionKey).not.toBe(oldKey);
    expect(cloudflare.secrets("hookyard-tool")).toEqual({ ENCRYPTION_KEY: encryptionKey, RETIRED_KEYS: oldKey });
    expect(gateway.requests).toMatchObject([
      { path: "/v1/reencrypt", headers: { authorization: `Bearer ${OPERATOR_TOKEN}` } },
      { path: "/v1/reencrypt?cursor=next" },
    ]);

    const stale = await deploy([], { home, env: { ...cloudflare.env, HOOKYARD_ENCRYPTION_KEY: oldKey } });
    expect(stale).toMatchObject({ code: 1, stderr: expect.stringContaining("Nothing changed") });
  });
});
