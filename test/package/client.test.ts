import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, expect, it } from "vitest";
import { devDependencies, exports as wholeExports } from "../../package.json";
import { writeClientPackage } from "../../scripts/client-package.ts";
import { writeDeclarations } from "../../scripts/declarations.ts";
import { binOf } from "../../scripts/packages.ts";
import { type CliOptions, Program } from "../support/cli.ts";
import { fire } from "../support/forwarders.ts";
import { sharedGateway } from "../support/gateway.ts";
import { bash } from "../support/payloads.ts";
import { scratchDir } from "../support/scratch.ts";
import { invite, newHome } from "../support/team.ts";
import { consumerProject, run } from "./consumer.ts";

const DENY = { hookSpecificOutput: { hookEventName: "PreToolUse", permissionDecision: "deny" } };
const APP = `
import { Hookyard } from "hookyard-client/agent";
const chat = new Hookyard({ agentId: "shop" }).conversation();
for (const text of ["hello", "my password"]) console.log((await chat.turn(text, async () => "answered")).text);
`;

const project = consumerProject("hookyard-client");
const installed = join(project, "node_modules/hookyard-client");
const install = (name) => run(project, "npm", "install", "--prefer-offline", "--no-audit", name);
const hookyard = (args, options?: CliOptions) =>
  new Program([join(project, "node_modules/.bin/hookyard"), ...args], options).ended;
let diskBytes: number;

beforeAll(async () => {
  const dir = scratchDir();
  writeDeclarations();
  writeClientPackage(dir);
  const [{ filename }] = JSON.parse(await run(dir, "npm", "pack", "--json"));
  await install(join(dir, filename));
  diskBytes = Number.parseInt(await run(project, "du", "-sk", "node_modules"), 10) * 1024;
}, 600_000);

it("takes under 15 MB of disk, with all that it depends on", ({ annotate }) => {
  void annotate(`${(diskBytes / 1e6).toFixed(1)} MB`);
  expect(diskBytes).toBeLessThan(15e6);
});

it("joins, and judges a code hook on its own device", async () => {
  const tenant = await sharedGateway().tenant();
  await tenant.hook({ handler: { type: "code", source: `export default () => (${JSON.stringify(DENY)})` } });
  const home = newHome();
  const joined = await hookyard(["join", tenant.url, await invite(tenant), "--yes", "--no-service"], { home });

  expect(joined).toMatchObject({ code: 0, stderr: "" });
  await fire(home, "SessionStart");
  const { hookSpecificOutput } = JSON.parse(await fire(home, "PreToolUse", bash("ls")));
  expect(hookSpecificOutput.permissionDecision).toBe("deny");
  expect(hookSpecificOutput.permissionDecisionReason ?? "").not.toMatch(/fail/);
  expect((await hookyard(["uninstall"], { home })).stdout).toContain("Stopped the device");
  expect((await tenant.api.list("/v1/traces?event=PreToolUse"))[0]).toMatchObject({ sender: "dev", verdict: "block" });
});

it("runs the agent SDK", async () => {
  const tenant = await sharedGateway().tenant();
  await tenant.hook({ event: "on_user_message", handler: { type: "rule", contains: "password", reason: "Not here." } });
  writeFileSync(join(project, "app.js"), APP);
  const env = { HOOKYARD_URL: tenant.url, HOOKYARD_KEY: await tenant.key("ingest") };

  const { stdout, stderr } = await new Program([join(project, "app.js")], { env }).ended;
  expect([stdout, stderr]).toEqual([expect.stringMatching(/^answered\n.*Not here\.\n$/), ""]);
});

it("has every export of the whole package, with its types", async () => {
  const { exports } = JSON.parse(readFileSync(join(installed, "package.json"), "utf8"));
  expect(exports).toEqual(wholeExports);
  for (const file of Object.values(wholeExports).flatMap(Object.values)) {
    expect(existsSync(join(installed, file)), file).toBe(true);
  }

  await install(`@types/node@${devDependencies["@types/node"]}`);
  await run(project, process.execPath, binOf("typescript", "tsc"));
  expect(await run(project, process.execPath, "main.js")).toContain("true");
});

it("says what to install for a gateway, and for bundling a code hook", async () => {
  expect(await hookyard(["serve", "--port", "0"])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('Install "hookyard" in place of'),
  });

  const { env } = await sharedGateway().tenant();
  const home = scratchDir({ "guard.ts": 'import "hookyard-client/hook"; export default () => {}' });
  const add = ["hooks", "add", "name=g", "event=PreToolUse", "handler.type=code", "handler.source=@guard.ts"];
  expect((await hookyard(add, { home, env })).stderr).toContain('Install "esbuild"');
  await install("esbuild");
  expect(await hookyard(add, { home, env })).toMatchObject({ code: 0 });
});
