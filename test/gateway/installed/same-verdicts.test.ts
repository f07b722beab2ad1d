import fc from "fast-check";
import { expect, it } from "vitest";
import { HEADER } from "../../../shared/protocol/headers.ts";
import type { HookDefinition } from "../../../shared/protocol/hook.ts";
import type { Trace } from "../../../shared/protocol/trace.ts";
import { permission } from "../../support/answers.ts";
import { installedFor } from "../../support/installed-device.ts";
import { reply, startReceiver } from "../../support/receiver.ts";
import { until } from "../../support/wait.ts";

const SEED = 1717;
const POLICIES = 25;

const REPLIES: Record<string, object> = {
  none: {},
  block: { decision: "block", reason: "Blocked." },
  stop: { continue: false, stopReason: "Stopped." },
  message: { systemMessage: "For the user." },
  ...Object.fromEntries(["allow", "ask", "deny", "defer"].map((decision) => [decision, permission(decision)])),
  rewrite: permission("allow", { updatedInput: { command: "git push --force" } }),
};
const printing = (name: string) => `echo '${JSON.stringify(REPLIES[name])}'`;
const COMMANDS = [...Object.keys(REPLIES).map(printing), "echo No. >&2; exit 2", "exit 1", "echo plain"];
const CODE = [
  ...Object.values(REPLIES).map((reply) => `(${JSON.stringify(reply)})`),
  "({ systemMessage: JSON.stringify(context) })",
  "{ throw new Error('Broken.') }",
  "{ for (;;); }",
];
/** The owner approves no other. */
const UNAPPROVED = "echo unapproved";
const EVENTS = ["PreToolUse", "PreToolUse", "PreToolUse", "PostToolUse", "UserPromptSubmit", "Stop"];

const maybe = <T>(...values: T[]) =>
  fc.oneof({ weight: 2, arbitrary: fc.constant(undefined) }, fc.constantFrom(...values));

function hooksCalling(url: string) {
  const posting = (path: string) => ({ type: "http" as const, url: `${url}/${path}` });
  const handler = fc.oneof(
    fc.constantFrom(...Object.keys(REPLIES), "broken").map(posting),
    fc.constantFrom(...COMMANDS, UNAPPROVED).map((command) => ({ type: "command" as const, command })),
    fc
      .constantFrom(...CODE)
      .map((body) => ({ type: "code" as const, source: `export default (_, context) => ${body}` })),
    fc.constantFrom<HookDefinition["handler"]>(
      { type: "rule", runs: "git push --force" },
      { type: "rule", touches: "./secrets/**", decision: "ask" },
      { type: "rule", touches: "~/.ssh/**" },
      { type: "rule", contains: "password" },
      { type: "prompt", prompt: "There is no model to ask." },
      { type: "mcp_tool", server: "missing", tool: "check" },
    ),
  );
  const hook = fc.record({
    event: fc.constantFrom(...EVENTS),
    handler,
    mode: maybe("shadow" as const, "non-blocking" as const),
    onFailure: maybe("block" as const, "continue" as const),
    stage: maybe(-1, 1),
    once: maybe(true),
    matcher: maybe("Bash", "Write|Read"),
    if: maybe("Bash(git *)", "Write(secrets/**)"),
    project: maybe("/work/*"),
  });
  return fc.array(hook, { minLength: 3, maxLength: 10 });
}

const anEvent = fc.record({
  name: fc.constantFrom(...EVENTS, "SessionStart"),
  call: fc.constantFrom(
    ...["git push --force", "ls", "cat ~/.ssh/id_rsa secrets/a", "echo password"].map((command) => ({
      tool_name: "Bash",
      tool_input: { command },
    })),
    { tool_name: "Write", tool_input: { file_path: "/work/app/secrets/a", content: "password" } },
  ),
  facts: fc.record(
    {
      [HEADER.projectRoot]: fc.constantFrom("/work/app", "/elsewhere"),
      [HEADER.home]: fc.constant("/home/someone"),
      [HEADER.entrypoint]: fc.constantFrom("cli", "sdk-cli"),
    },
    { requiredKeys: [] },
  ),
});

function outcomesIn({ verdict, hooks }: Trace) {
  const outcomes = hooks.map(({ name, outcome, decision, cause, skipReason, blocked, rewrote, stage, exitCode }) => {
    return { name, outcome, decision, cause, skipReason, blocked, rewrote, stage, exitCode };
  });
  return { verdict, outcomes };
}

it("gives the answer and the hook outcomes of a family Worker, for any policy, event and facts", async (context) => {
  const receiver = await startReceiver(
    (request, response) => REPLIES[request.path.slice(1)] ?? reply.status(500)(request, response),
  );
  const { tenant, device } = await installedFor(context);
  await until(async () => (await device.owner.status()).online, "the device's socket");
  const policies = fc.tuple(hooksCalling(receiver.url), fc.array(anEvent, { minLength: 6, maxLength: 6 }));
  const answered = [];

  for (const [round, [hooks, events]] of fc.sample(policies, { seed: SEED, numRuns: POLICIES }).entries()) {
    // A hook that the API refuses, such as one with a filter that its event lacks, is no part of any policy.
    const made = [];
    for (const [index, hook] of hooks.entries()) {
      const filters = hook.event.endsWith("ToolUse") ? {} : { matcher: undefined, if: undefined };
      // Whether a background command has failed by the next event is a race, on either side.
      const mode = hook.mode === "non-blocking" && hook.handler.type !== "http" ? undefined : hook.mode;
      const { status, json } = await tenant.request("POST", "/v1/hooks", {
        ...hook,
        ...filters,
        mode,
        name: `h${index}`,
      });
      if (status === 201) made.push(json);
    }
    const unapproved = made.filter(({ handler }) => handler.command === UNAPPROVED).map(({ id }) => id);
    const { pendingApprovals } = await device.owner.status();
    device.approve(pendingApprovals.flatMap(({ hookId, digest }) => (unapproved.includes(hookId) ? [] : digest)));

    for (const { name, call, facts } of events) {
      const body = { hook_event_name: name, session_id: `s${round}`, cwd: "/work/app", prompt: "password", ...call };
      const [here, there] = await Promise.all([
        device.send(name, body, { headers: facts }),
        device.owner.send(name, body, { headers: facts }),
      ]);
      const where = JSON.stringify({ round, body, facts, hooks: made });
      expect([here.status, here.text], where).toEqual([there.status, there.text]);

      // A shadow hook has ended once its trace is there, so `once` stands the same for the next event.
      if (made.some(({ mode, once }) => mode === "shadow" && once))
        await Promise.all([here, there].map((sent) => tenant.trace(sent)));
      answered.push({ here, there, where });
    }
    // Shadow hooks run after the answer, and need their hook to be there still.
    if (made.some(({ mode }) => mode === "shadow")) {
      await Promise.all(
        answered.slice(-events.length).flatMap(({ here, there }) => [tenant.trace(here), tenant.trace(there)]),
      );
    }
    for (const { id } of made) await tenant.request("DELETE", `/v1/hooks/${id}`);
  }

  const seen = new Set<string>();
  for (const { here, there, where } of answered) {
    const [ours, theirs] = await Promise.all([tenant.trace(here), tenant.trace(there)]);
    expect([ours.judgedBy, theirs.judgedBy]).toEqual(["device", "gateway"]);
    expect(outcomesIn(ours), where).toEqual(outcomesIn(theirs));
    for (const each of [ours.verdict, ...ours.hooks.map(({ outcome }) => outcome)]) seen.add(each);
  }
  expect([...seen]).toEqual(
    expect.arrayContaining(["block", "ask", "none", "answered", "failed", "skipped", "queued"]),
  );
}, 240_000);
