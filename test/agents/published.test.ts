import { dirname } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { ROUTES } from "../../client/base/front-door.ts";
import { pinned } from "../support/clients/client.ts";
import { runCodex } from "../support/clients/codex.ts";
import { GEMINI_SETTINGS, runGemini } from "../support/clients/gemini.ts";
import { sharedGateway } from "../support/gateway.ts";
import { bash as bashEvent } from "../support/payloads.ts";
import { denying, policyFolder, publisherOf } from "../support/policy-folder.ts";
import { deviceIn } from "../support/supervised.ts";
import { joinTeam } from "../support/team.ts";
import { call } from "../support/tenant.ts";
import { until } from "../support/wait.ts";
import { Machine } from "./support/machine.ts";
import { bash, runTurn, startSession } from "./support/session.ts";

const LINE = "touch forbidden";

/** Each runs one session, which tries the line, lets `between` pass and tries it again. It returns what the model saw. */
const USERS = {
  async "claude-code"(machine: Machine, between: () => Promise<void>) {
    const session = await startSession(machine);
    onTestFinished(session.close);
    const before = await session.say("Go.", bash(LINE));
    await between();
    return [...before.toolResults, ...(await session.say("Again.", bash(LINE))).toolResults].join("\n");
  },
  async codex(machine: Machine, between: () => Promise<void>) {
    const step = { name: "exec_command", input: { cmd: LINE } };
    return (
      await runCodex({ home: machine.dir, cwd: machine.project.dir, steps: [step, () => between().then(() => step)] })
    ).modelSaw;
  },
  async gemini(machine: Machine, between: () => Promise<void>) {
    const step = { name: "run_shell_command", input: { command: LINE } };
    return (
      await runGemini({ home: machine.dir, cwd: machine.project.dir, steps: [step, () => between().then(() => step)] })
    ).modelSaw;
  },
};

/** What a machine's device says to the line, asked without a client. */
async function ask(machine: Machine) {
  const { port, token } = deviceIn(machine.dir).connection;
  const url = `http://127.0.0.1:${port}${ROUTES.events}claude-code/PreToolUse`;
  const { text } = await call(url, "POST", bashEvent(LINE), { key: token });
  return /the (first|second) script/.exec(text)?.[1] ?? `unguarded: ${text}`;
}

it("guards three users' clients with a published plugin, and with its next version in the same sessions", async () => {
  const tenant = await sharedGateway().tenant();
  const [admin, plugin] = [publisherOf(tenant), policyFolder("the first script says no")];
  await admin.run("apply", plugin.dir);
  const { token } = await admin.run("invite", "dev", "--uses", "3");

  const users = Object.entries(USERS).map(([agent, run]) => ({ agent, run, machine: new Machine() }));
  for (const { agent, machine } of users) {
    if (agent === "gemini") machine.write(".gemini/settings.json", GEMINI_SETTINGS);
    const env = agent === "codex" ? { PATH: `${dirname(pinned("codex"))}:${process.env.PATH}` } : {};
    await joinTeam(tenant, token, { home: machine.dir, env });
  }

  let waiting = 0;
  const publishing = until(() => waiting === users.length, "a denial in each session", 120_000).then(async () => {
    plugin.write("guard.sh", denying("the second script says no"));
    const listening = users.map(async ({ machine }) => {
      const heard = new Set<string>();
      await until(async () => heard.add(await ask(machine)).has("second"), "the second script");
      return [...heard];
    });
    await admin.run("apply", plugin.dir);
    expect(await Promise.all(listening)).toEqual(users.map(() => ["first", "second"]));
  });
  const between = () => {
    waiting++;
    return publishing;
  };

  const seen = await Promise.all(users.map(({ run, machine }) => run(machine, between)));
  await publishing;
  expect(seen).toEqual(users.map(() => expect.stringMatching(/the first script says no.*the second script says no/s)));
  expect(users.filter(({ machine }) => machine.project.has("forbidden"))).toEqual([]);
}, 240_000);

it("runs the signed script, and does not leave it to the user's own copy of the plugin", async () => {
  const [tenant, machine] = [await sharedGateway().tenant(), new Machine()];
  const admin = publisherOf(tenant);
  await admin.run("apply", policyFolder("the signed script says no").dir);
  await joinTeam(tenant, (await admin.run("invite", "dev")).token, { home: machine.dir });

  const emptied = policyFolder("", { "guard.sh": "" });
  const { toolResults } = await runTurn(machine, [bash(LINE)], { args: ["--plugin-dir", emptied.dir] });
  expect(toolResults).toEqual([expect.stringContaining("the signed script says no")]);
});
