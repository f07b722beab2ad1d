import { cpSync, existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { beforeAll, describe, expect, it, onTestFinished } from "vitest";
import { dependencies, devDependencies } from "../../package.json";
import { binOf } from "../../scripts/packages.ts";
import { ROOT } from "../../scripts/wrangler-config.ts";
import { Program } from "../support/cli.ts";
import { reply, startReceiver } from "../support/receiver.ts";
import { scratchDir } from "../support/scratch.ts";
import { call } from "../support/tenant.ts";

import { consumerProject, run } from "./consumer.ts";

const DENY = { hookSpecificOutput: { hookEventName: "PreToolUse", permissionDecision: "deny" } };

/** A repository of the working tree as it stands, with nothing built or installed. */
async function freshRepository() {
  const dir = scratchDir();
  const files = await run(ROOT, "git", "ls-files", "-z", "--cached", "--others", "--exclude-standard");
  for (const file of files.split("\0")) {
    if (file !== "" && existsSync(join(ROOT, file))) cpSync(join(ROOT, file), join(dir, file));
  }

  await run(dir, "git", "init");
  await run(dir, "git", "add", ".");
  await run(dir, "git", "-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "-m", "Test");
  return dir;
}

const SOURCES = {
  "npm pack": async (repository: string) => {
    await run(repository, "npm", "ci", "--prefer-offline", "--no-audit", "--ignore-scripts");
    await run(repository, "npm", "pack");
    return join(repository, readdirSync(repository).find((file) => file.endsWith(".tgz")) as string);
  },
  "a git URL": async (repository: string) => `git+${pathToFileURL(repository)}`,
};

describe.each(Object.entries(SOURCES))("installed from %s", (_, sourceOf) => {
  const project = consumerProject("hookyard");
  const installed = join(project, "node_modules/hookyard");

  beforeAll(async () => {
    const packages = [await sourceOf(await freshRepository()), `@types/node@${devDependencies["@types/node"]}`];
    await run(project, "npm", "install", "--prefer-offline", "--no-audit", ...packages);
  }, 600_000);

  it("holds only what it needs, and its licences", () => {
    expect(
      readdirSync(installed)
        .filter((file) => !/README|node_modules/.test(file))
        .sort(),
    ).toEqual(["CHANGELOG.md", "LICENSE", "dist", "docs", "examples", "package.json"]);
    expect(existsSync(join(installed, "dist/THIRD-PARTY-NOTICES.txt"))).toBe(true);
    expect(existsSync(join(project, "node_modules/wrangler"))).toBe(false);
  });

  it("brings the current workerd, undici and ws, and no other copy or sharp", async () => {
    const packages = JSON.parse(await run(project, "npm", "query", "#workerd, #undici, #ws, #sharp, #miniflare"));
    expect(packages.map(({ pkgid }) => pkgid).sort()).toEqual(
      ["undici", "workerd", "ws"].map((name) => `${name}@${dependencies[name]}`),
    );
  });

  it("reaches a first verdict and serves the console", async () => {
    // Miniflare's own workerd takes the hints for the answer.
    const receiver = await startReceiver(reply.afterEarlyHints(DENY));
    const home = scratchDir({ "hooks.json": { hooks: { PreToolUse: [{ hooks: [receiver.handler] }] } } });
    const hookyard = (...args: string[]) =>
      new Program([join(project, "node_modules/.bin/hookyard"), ...args], { home });

    const serve = hookyard("serve", "--port", "0");
    onTestFinished(async () => void (await serve.stop()));
    const [url] = await serve.waitFor(/http\S+\/console\//);
    expect((await call(url, "GET")).text).toContain("<html");

    expect(await hookyard("import", "hooks.json").ended).toMatchObject({ code: 0 });
    const sent = await hookyard("send", join(installed, "examples/policy/force-push.json")).ended;
    expect(sent.stdout).toMatch(/Verdict: +deny/);
  });

  it("imports both SDKs with their types", async () => {
    await run(project, process.execPath, binOf("typescript", "tsc"));
    expect(await run(project, process.execPath, "main.js")).toContain("true");
  });
});
