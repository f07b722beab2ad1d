import { beforeAll, expect, it } from "vitest";
import { type Call, callsOf, matchingCases } from "../support/matching-cases.ts";
import { startReceiver } from "../support/receiver.ts";
import { Machine } from "./support/machine.ts";
import { startSession, tool } from "./support/session.ts";
import { specific, WITH_MCP } from "./support/setup.ts";

// Hookyard is not involved here. This holds the client to the tables that Hookyard's own matching is tested against.

const machine = new Machine({});
const { accepted, refused } = matchingCases(machine.dir, machine.project.dir);
const cases = [...accepted, ...refused].map((one, index) => ({ ...one, path: `/${index}` }));
const hooksRun = new Map<string, string[]>();

beforeAll(async () => {
  // Every call is denied, so no tool runs.
  const receiver = await startReceiver(specific("PreToolUse", { permissionDecision: "deny" }));
  const groups = [{ filter: {}, path: "/all" }, ...cases].map(({ filter: { matcher, ...rule }, path }) => ({
    matcher,
    hooks: [{ type: "http", url: receiver.url + path, ...rule }],
  }));
  machine.write(".claude/settings.json", { hooks: { PreToolUse: groups } });
  machine.project.write(".claude/skills/greet/SKILL.md", "---\ndescription: Greets\n---\nSay hello.");

  const tools = "--tools=Agent,Bash,Edit,Glob,Grep,Monitor,Read,Skill,WebFetch,Write";
  const session = await startSession(machine, { args: [...WITH_MCP, tools] });
  try {
    for (const call of callsOf(cases)) {
      await session.say("Go on.", tool(call.name, call.input));
      hooksRun.set(
        JSON.stringify(call),
        receiver.requests.splice(0).map(({ path }) => path),
      );
    }
  } finally {
    await session.close();
  }
}, 180_000);

it.each(cases)("the client reads $filter as the tables say", ({ runs, skips, path }) => {
  const callsThatRan = (hook: string): Call[] =>
    [...runs, ...skips].filter((call) => hooksRun.get(JSON.stringify(call))?.includes(hook));

  expect(callsThatRan("/all")).toEqual([...runs, ...skips]);
  expect(callsThatRan(path)).toEqual(runs);
});
