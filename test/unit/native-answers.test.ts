import fc from "fast-check";
import { expect, it } from "vitest";
import { AGENTS, answerWith } from "../../shared/core/agents/index.ts";
import type { EventRow } from "../../shared/core/formats/format.ts";
import { CODING_AGENTS } from "../../shared/protocol/agent-names.ts";
import { RawJson } from "../../shared/util/json/raw.ts";
import { conductOn } from "../support/client-models.ts";

const NEW_INPUT = { command: "the new command" };
const NEW_OUTPUT = "the new output";
/** These clients take no block here, by any means. The trace must say so. */
const UNSTOPPABLE = ["gemini PreCompress", "copilot PreCompact"];

const text = fc.oneof(fc.constantFrom("", " ", "\n", 'a "quoted" \\ text'), fc.string());
const raw = (...values: unknown[]) => fc.constantFrom(...values).map((value) => new RawJson(JSON.stringify(value)));
const VALUES = {
  continue: fc.constant(false),
  action: fc.constant("accept"),
  content: raw({}),
  updatedInput: raw(NEW_INPUT),
  updatedToolOutput: raw(NEW_OUTPUT, { stdout: NEW_OUTPUT }, { file: { content: NEW_OUTPUT } }, { any: NEW_OUTPUT }),
  updatedMCPToolOutput: raw([{ type: "text", text: NEW_OUTPUT }]),
  updatedPermissions: fc.constant([]),
  watchPaths: fc.constant([]),
  ...Object.fromEntries(
    ["interrupt", "retry", "reloadSkills", "suppressOriginalPrompt"].map((name) => [name, fc.boolean()]),
  ),
};

/** All that hooks can say on an event. */
function verdictsOn(row: EventRow) {
  const effect = (name: string) => fc.record({ name: fc.constant(name), value: VALUES[name] ?? text });
  const effects =
    row.effects.length > 0
      ? fc.array(fc.constantFrom(...row.effects).chain(effect), { maxLength: 4 })
      : fc.constant([]);
  const failure = fc.constantFrom(undefined, { code: "timeout", message: "" });
  return fc.record({
    decision: fc.constantFrom(undefined, ...row.decisions),
    reasons: fc.array(text, { maxLength: 2 }),
    effects,
    failure,
  });
}

it.for(CODING_AGENTS)("answers %s in a way that it obeys, and never lets through what a verdict stops", (agent) => {
  const events = [...new Set(AGENTS[agent].events.values())].flatMap((event) =>
    "failureRow" in event && event.failureRow ? [event, { ...event, row: event.failureRow as EventRow }] : event,
  );
  const cases = fc.constantFrom(...events).chain((event) => fc.tuple(fc.constant(event), verdictsOn(event.row)));

  const property = fc.property(cases, ([event, verdict]) => {
    const { body, notes } = answerWith(verdict, event, {});
    const client = conductOn(agent, event.name, body);
    const { decision } = verdict;
    const { name } = event.row;
    const has = (...names: string[]) => verdict.effects.some((effect) => names.includes(effect.name));
    const [stops, rewrites] = [has("continue"), has("updatedInput")];
    const redacts = has("updatedToolOutput", "updatedMCPToolOutput");

    if (decision !== "allow" || agent === "copilot") expect(client.grants).toBeFalsy();
    if (UNSTOPPABLE.includes(`${agent} ${event.name}`)) return void expect(notes.length > 0).toBe(decision === "block");

    if (name === "Stop" || name === "SubagentStop") {
      if (stops || !has("additionalContext")) expect(client.goesOn).toBe(decision === "block" && !stops);
      else if (decision === "block") expect(client.goesOn).toBe(true);
      return;
    }
    if (event.row.blockOnlyAdvises) {
      // The tool has run. What is left to stop is its output.
      if (redacts) expect(JSON.stringify(client.output)).toContain(NEW_OUTPUT);
      if (stops) expect(client.endsTurn || client.output !== undefined).toBe(true);
      if (decision === "block") expect(body).not.toBe("");
      return;
    }

    if (decision === "block") expect(client.refuses).toBe(true);
    if (decision === "ask" || decision === "defer") expect(client.refuses || client.asks).toBe(true);
    if (stops) expect(client.refuses || client.endsTurn).toBe(true);
    // Claude Code takes a permission request's rewrite only with its allow, and without one the user is asked.
    const isUsersCall = name === "PermissionRequest" && !client.grants;
    if (rewrites && !client.refuses && !isUsersCall) expect(client.input).toEqual(NEW_INPUT);
    if ((decision ?? "allow") === "allow" && !stops && !rewrites) expect(client.refuses || client.asks).toBeFalsy();
  });
  fc.assert(property, { seed: 18, numRuns: 5000 });
});
