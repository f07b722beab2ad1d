import { existsSync, symlinkSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { CLAUDE_CODE_EVENTS } from "../../../shared/core/formats/claude-code/events.ts";
import { planForwarding } from "../../../shared/core/formats/claude-code/forwarding-plan.ts";
import { HEADER } from "../../../shared/protocol/headers.ts";
import { tryParseJson } from "../../../shared/util/text.ts";
import type { ConnectionRef } from "../../base/connections.ts";
import type { Agent } from "../agent.ts";
import { hooksOf, ownFile } from "../file-edit.ts";
import { readSettingsText } from "../hooks-file.ts";
import type { Wiring } from "../wiring.ts";
import { ANNOUNCING_EVENTS } from "./announce.ts";
import { holdsForwarders } from "./forwarder-entries.ts";
import { callsDevice, installationsOf } from "./installations.ts";
import { applyPlan } from "./refresh.ts";
import { MANAGED_DIRECTORY, userSettingsFile } from "./settings.ts";

/** The client would hold up its exit for as long as this event's hook may take. */
const END_TIMEOUT_SECONDS = 5;

/** Only for managed settings. A user's own forwarders are http hooks, which start no process. */
const wiring: Wiring = {
  name: "claude-code",
  events: [...CLAUDE_CODE_EVENTS.values()]
    .filter(({ name }) => planForwarding([]).events.some(({ event }) => event === name))
    .map((row) => ({ name: row.name, row, isGate: row.failureBlocks === "gate" })),
  announcements: ANNOUNCING_EVENTS,
  projectVariable: "CLAUDE_PROJECT_DIR",
  // An interactive session can inherit a headless entry point. Its CLAUDE_CODE_SESSION_ATTENDED is 1, and with that in
  // front the value matches no headless one.
  headers: { [HEADER.entrypoint]: `\${CLAUDE_CODE_SESSION_ATTENDED#0}$CLAUDE_CODE_ENTRYPOINT` },

  managedFolder: MANAGED_DIRECTORY,
  managedEdits(entries) {
    const groups = entries.map(({ name, command, timeoutSeconds, isGate }) => {
      const timeout = name === "SessionEnd" ? END_TIMEOUT_SECONDS : timeoutSeconds;
      return { event: name, handler: { type: "command", command, timeout, ...(isGate && { onFailure: "block" }) } };
    });
    return [ownFile(join(MANAGED_DIRECTORY, "managed-settings.d", "hookyard.json"), { hooks: hooksOf(groups) })];
  },
  managedLimit: "Claude Code ignores this folder where a server or MDM delivers its managed settings.",
};

export const claudeCode: Agent = {
  name: "claude-code",
  program: "claude",
  folder: () => dirname(userSettingsFile()),
  relocation: {
    variables: (folder) => ({ CLAUDE_CONFIG_DIR: folder }),
    written: ["settings.json"],
    adapt: linkState,
  },
  hasChoiceOfFile: true,
  wiring,
  uses: (connection) => filesCalling(connection).length > 0,
  reaches: (connection) => filesCalling(connection).some(runsItsHooks),
  applyPlan,

  async setup() {
    const [installer, { examine }] = await Promise.all([import("./install.ts"), import("./examine.ts")]);
    return { ...installer, examine };
  },
};

/** The client keeps its state and its MCP servers beside its usual folder, but inside any other. */
function linkState(_: string, folder: string): void {
  const [users, own] = [join(homedir(), ".claude.json"), join(folder, ".claude.json")];
  if (!process.env.CLAUDE_CONFIG_DIR && existsSync(users) && !existsSync(own)) symlinkSync(users, own);
}

function filesCalling(connection: ConnectionRef): string[] {
  return installationsOf(connection).flatMap((each) => (callsDevice(each) && holdsForwarders(each) ? each.file : []));
}

/** The client skips a file that is not plain JSON, as one with a comment is not. */
function runsItsHooks(file: string): boolean {
  const settings = tryParseJson(readSettingsText(file) ?? "");
  return settings !== undefined && Object(settings).disableAllHooks !== true;
}
