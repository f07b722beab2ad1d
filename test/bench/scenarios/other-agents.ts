import { execFile } from "node:child_process";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import { Machine } from "../../agents/support/machine.ts";
import { hookyard } from "../../agents/support/setup.ts";
import {
  runShell,
  runSteps,
  SCRIPT_CLIENTS,
  type ScriptClient,
  WITH_CLIENTS,
} from "../../agents/support/shell-call.ts";
import { trustCodexHooks } from "../../support/clients/codex.ts";
import { nativePayload } from "../../support/payloads.ts";
import { deviceIn } from "../../support/supervised.ts";
import type { Contender, Ratio, Scenario } from "../scenario.ts";

const PROMPTS = 100;
const CALLS = 28;
/** The first calls of a session load what the later ones reuse. */
const UNTIMED_CALLS = 3;

const CLIENTS = {
  codex: { file: ".codex/hooks.json", gates: ["PreToolUse", "UserPromptSubmit"], rivalFlag: "--codex" },
  gemini: {
    file: ".gemini/extensions/hookyard/hooks/hooks.json",
    gates: ["BeforeTool", "BeforeAgent"],
    rivalFlag: "--gemini-cli",
  },
  copilot: {
    file: ".copilot/hooks/hookyard.json",
    gates: ["PreToolUse", "UserPromptSubmit"],
    // Its mode for Copilot denies every call of this version. Its mode for Claude Code judges them rightly.
    rivalFlag: "--coding-cli",
  },
} as const;
const AGENTS = Object.keys(CLIENTS) as ScriptClient[];

const require = createRequire(new URL("../../agents/package.json", import.meta.url));
const manifest = require.resolve("cc-safety-net/package.json");
const SAFETY_NET = join(dirname(manifest), require(manifest).bin["cc-safety-net"]);

/** An event's first handler, and the name of its command, in either layout of a hooks file. */
function handlerOf(file, event: string) {
  const [first] = file.hooks[event];
  return first.hooks ? { handler: first.hooks[0], key: "command" } : { handler: first, key: "bash" };
}

/** Leaves the installed file with its tool gate alone, which runs this command. */
async function keepOnlyGate(agent: ScriptClient, machine: Machine, command?: string) {
  const { file, gates } = CLIENTS[agent];
  const content = JSON.parse(machine.read(file));
  const { handler, key } = handlerOf(content, gates[0]);
  handler[key] = command ?? handler[key];
  machine.write(file, { ...content, hooks: { [gates[0]]: content.hooks[gates[0]] } });
  if (agent === "codex") await trustCodexHooks({ home: machine.dir, cwd: machine.project.dir });
}

/**
 * Runs one session on each machine. They take turns call by call, so that all meet the same noise. Returns, for each,
 * the times from the model's call of the shell to its next request.
 */
async function timeInTurns(agent: ScriptClient, machines: Machine[]) {
  const timesMs = machines.map(() => [] as number[]);
  const waiting: (() => void)[] = [];
  let arrived = 0;

  const sessions = machines.map((machine, index) => {
    let repliedAtMs = 0;
    const steps = Array.from({ length: CALLS + 1 }, (_, call) => async () => {
      if (call > UNTIMED_CALLS) timesMs[index]?.push(performance.now() - repliedAtMs);
      await new Promise<void>((resolve) => {
        waiting.push(resolve);
        if (++arrived >= machines.length) waiting.shift()?.();
        if (arrived === machines.length * (CALLS + 1)) for (const release of waiting) release();
      });
      repliedAtMs = performance.now();
      return call < CALLS ? SCRIPT_CLIENTS[agent].shell(`printf ran-%s ${call}`) : "Done.";
    });
    return runSteps(agent, machine, steps);
  });
  for (const { modelSaw, stdout, stderr } of await Promise.all(sessions)) {
    if (!modelSaw.includes(`ran-${CALLS - 1}`))
      throw new Error(`A session of ${agent} did not run its calls: ${stdout}${stderr}`);
  }
  return timesMs;
}

/** Contenders that are measured together, once a round. `measure` gives the times of each, in their order. */
function together(names: string[], measure: () => Promise<number[][]>) {
  const unread = new Map<string, number[]>();
  const contender = (name: string): Contender => ({
    async run() {
      if (!unread.has(name))
        for (const [index, times] of (await measure()).entries()) unread.set(`${names[index]}`, times);
      const latenciesMs = unread.get(name) ?? [];
      unread.delete(name);
      return { events: latenciesMs.length, elapsedMs: Number.NaN, latenciesMs };
    },
  });
  return Object.fromEntries(names.map((name) => [name, contender(name)]));
}

/** What each machine's hook adds to a call. */
async function addedInClient(agent: ScriptClient, machines: Machine[]) {
  const [without = [], ...withHooks] = await timeInTurns(agent, [new Machine(), ...machines]);
  return withHooks.map((times) => times.map((timeMs, call) => timeMs - Number(without[call])));
}

/** A headless session has one prompt, so its gate's commands are run by themselves, in turns, as the client would. */
async function timeUnderBash(commands: string[], event: string, machine: Machine) {
  const env = { PATH: process.env.PATH, HOME: machine.dir, SHLVL: "1" };
  const timesMs = commands.map(() => [] as number[]);
  for (let prompt = 0; prompt < PROMPTS; prompt++) {
    for (const [index, command] of commands.entries()) {
      const sentMs = performance.now();
      const run = promisify(execFile)("/bin/bash", ["-c", command], { env });
      run.child.stdin?.end(event);
      const { stdout } = await run;
      timesMs[index]?.push(performance.now() - sentMs);
      if (stdout !== "") throw new Error(`The prompt was not let through: ${stdout}`);
    }
  }
  return timesMs;
}

export default {
  title: "Time that a gate adds in the real Codex, Gemini CLI and Copilot CLI",

  async setup(bench) {
    const [gateway, receiver] = await Promise.all([bench.gateway(), bench.receiver()]);
    const tenant = await gateway.tenant();
    await tenant.api.post("/v1/packs/starter");
    const curl = `curl -s -H Expect: --data-binary @- ${receiver.url}`;

    const installed = async (agent: ScriptClient) => {
      const machine = new Machine();
      await hookyard(machine, ["install", agent, "--yes"], { ...tenant.env, ...WITH_CLIENTS });
      bench.defer(() => deviceIn(machine.dir).stop());
      return machine;
    };

    const contenders: Record<string, Contender> = {};
    for (const agent of AGENTS) {
      const { file, gates, rivalFlag } = CLIENTS[agent];
      const [pack, floor, rival] = await Promise.all([installed(agent), installed(agent), installed(agent)]);
      const { handler, key } = handlerOf(JSON.parse(pack.read(file)), gates[1]);
      await keepOnlyGate(agent, pack);
      await keepOnlyGate(agent, floor, curl);
      await keepOnlyGate(agent, rival, `node "${SAFETY_NET}" hook ${rivalFlag}`);

      // The project is no repository, so the command would do nothing if it did run.
      const posts = await receiver.count();
      for (const machine of [pack, floor, rival]) await runShell(agent, machine, "git reset --hard; touch ran");
      if (pack.project.has("ran") || rival.project.has("ran")) throw new Error(`A guard failed in ${agent}.`);
      if ((await receiver.count()) === posts) throw new Error(`curl did not run in ${agent}.`);

      const prompt = JSON.stringify(nativePayload(agent, gates[1]));
      const names = ["starter pack", "curl", "cc-safety-net"];
      Object.assign(
        contenders,
        together(
          names.map((name) => `${agent}: ${name}`),
          () => addedInClient(agent, [pack, floor, rival]),
        ),
        together(
          names.slice(0, 2).map((name) => `${agent} prompt: ${name}`),
          () => timeUnderBash([handler[key], curl], prompt, pack),
        ),
      );
    }
    return contenders;
  },

  ratios: AGENTS.flatMap((agent): Ratio[] => [
    { metric: "p50Ms", of: `${agent}: starter pack`, to: `${agent}: curl`, difference: true, atMost: 3 },
    { metric: "p50Ms", of: `${agent}: starter pack`, to: `${agent}: cc-safety-net`, atMost: 0.33 },
    { metric: "p50Ms", of: `${agent} prompt: starter pack`, to: `${agent} prompt: curl`, difference: true, atMost: 3 },
  ]),
} satisfies Scenario;
