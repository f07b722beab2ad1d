import { existsSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { ROOT } from "../../scripts/wrangler-config.ts";
import { CLI } from "../support/cli.ts";
import { baseEnv, pinned } from "../support/clients/client.ts";
import { runCodex, trustCodexHooks } from "../support/clients/codex.ts";
import { runCopilot } from "../support/clients/copilot.ts";
import { runGemini } from "../support/clients/gemini.ts";
import { sharedGateway } from "../support/gateway.ts";
import { startReceiver } from "../support/receiver.ts";
import { scratchDir } from "../support/scratch.ts";
import { invite, joinTeam } from "../support/team.ts";
import { until } from "../support/wait.ts";
import { Machine } from "./support/machine.ts";
import { bash, runTurn } from "./support/session.ts";

const RUN = [process.execPath, CLI, "run", "--"];
/** Only a published script denies it. */
const FORBIDDEN = "touch deploy production";
const REASON = "Only the release pipeline";

async function ci() {
  const tenant = await sharedGateway().tenant();
  const admin = { home: scratchDir() };
  expect(await tenant.cli(["apply", join(ROOT, "examples/team-policy")], admin)).toMatchObject({ code: 0 });
  const token = await invite(tenant, ["ci", "--uses", "10"], admin);
  return { tenant, token, env: { HOOKYARD_URL: tenant.url, HOOKYARD_INVITE: token } };
}

it("guards ten Claude Code jobs at once, on one invite and in one home, and delivers every event", async () => {
  const { tenant, env } = await ci();
  const feed = await startReceiver();
  await tenant.hook({ mode: "non-blocking", handler: feed.handler });
  const machine = new Machine();
  const jobs = Array.from({ length: 10 }, (_, n) => [`echo ran ${n}`, `${FORBIDDEN} ${n}`]);

  const turns = await Promise.all(
    jobs.map((commands) =>
      runTurn(machine, commands.map(bash), { under: RUN, env: { ...env, ...baseEnv(machine.dir) } }),
    ),
  );
  expect(turns.map(({ toolResults }) => toolResults)).toEqual(
    jobs.map((_, n) => [`ran ${n}`, expect.stringContaining(REASON)]),
  );
  await until(() => feed.requests.length >= 20, "the feed");
  expect(feed.requests.map(({ json }) => json.tool_input.command).sort()).toEqual(jobs.flat().sort());
  expect(await tenant.api.list("/v1/traces?event=SessionEnd")).toHaveLength(10);
  expect(await tenant.api.list("/v1/devices")).toEqual([]);
}, 300_000);

it.for([
  ["Codex", runCodex, (cmd) => ({ name: "exec_command", input: { cmd } })],
  ["Gemini CLI", runGemini, (command) => ({ name: "run_shell_command", input: { command } })],
  ["Copilot CLI", runCopilot, (command) => ({ name: "bash", input: { command, description: "A step" } })],
])("guards %s once, by the job's device, on a machine that has joined", async ([, runClient, shell]) => {
  const { tenant, token, env } = await ci();
  const ownHook = { hooks: { PreToolUse: [{ hooks: [{ type: "command", command: "echo >>own-hook" }] }] } };
  const home = scratchDir({ ".codex/hooks.json": ownHook, ".gemini/kept": "", ".copilot/kept": "" });
  const [cwd, bin] = [scratchDir(), scratchDir()];
  symlinkSync(pinned("codex"), join(bin, "codex"));
  const PATH = `${bin}:${baseEnv(home).PATH}`;
  await trustCodexHooks({ home, cwd });
  const { device } = await joinTeam(tenant, token, { home, env: { PATH } });
  const config = readFileSync(join(home, ".codex/config.toml"), "utf8");

  const steps = [shell("touch allowed"), shell(FORBIDDEN)];
  const run = await runClient({ home, cwd, steps, under: RUN, env: { ...env, PATH } });
  expect([run.exitCode, /^warning:.*/m.exec(run.stderr)?.[0]]).toEqual([0, undefined]);
  expect(run.modelSaw).toContain(REASON);
  expect(["allowed", "deploy", "own-hook"].map((file) => existsSync(join(cwd, file)))).toEqual([
    true,
    false,
    runClient === runCodex,
  ]);

  const senders = (await tenant.api.list("/v1/traces?event=PreToolUse")).map(({ sender }) => sender);
  expect(senders).toHaveLength(2);
  expect(senders).not.toContain(device);
  expect(readdirSync(home).filter((name) => name.startsWith(".hy-job"))).toEqual([]);
  expect(readFileSync(join(home, ".codex/config.toml"), "utf8")).toBe(config);
});

it("guards a Codex that is not on the PATH when the job starts", async () => {
  const { env } = await ci();
  const [home, cwd] = [scratchDir({ ".codex/config.toml": 'model_reasoning_effort = "low"' }), scratchDir()];
  const script = join(scratchDir({ "job.sh": `shift; exec ${pinned("codex")} "$@"` }), "job.sh");
  const steps = ["touch allowed", FORBIDDEN].map((cmd) => ({ name: "exec_command", input: { cmd } }));

  const run = await runCodex({ home, cwd, steps, under: [...RUN, "sh", script], env });
  expect([run.exitCode, /^warning:.*/m.exec(run.stderr)?.[0]]).toEqual([0, undefined]);
  expect(run.modelSaw).toContain(REASON);
  expect(["allowed", "deploy"].map((file) => existsSync(join(cwd, file)))).toEqual([true, false]);
});
