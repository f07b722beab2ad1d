import { readdirSync, readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";

const FOLDER = new URL("./payloads/", import.meta.url);

/** The payloads recorded from Claude Code, with names such as `Stop` and `PreToolUse.Edit`. */
export const PAYLOAD_NAMES = readdirSync(FOLDER)
  .filter((file) => file.endsWith(".json"))
  .map((file) => file.slice(0, -".json".length));

export function payloadPath(name: string) {
  return fileURLToPath(new URL(`${name}.json`, FOLDER));
}

/** A recorded payload, with these top-level members changed. */
export function payload(name: string, changes: object = {}) {
  return { ...JSON.parse(readFileSync(payloadPath(name), "utf8")), ...changes };
}

/** A PreToolUse event for a Bash command. */
export function bash(command: string, changes: object = {}) {
  return payload("PreToolUse", { tool_input: { command }, ...changes });
}

/** The payloads recorded from another agent, with names such as `BeforeTool.replace`. */
export function nativePayloadNames(agent: string) {
  return readdirSync(new URL(agent, FOLDER)).map((file) => file.slice(0, -".json".length));
}

export function nativePayload(agent: string, name: string, changes: object = {}) {
  return payload(`${agent}/${name}`, changes);
}
