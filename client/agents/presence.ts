import { existsSync, realpathSync } from "node:fs";
import { dirname, join } from "node:path";
import type { CodingAgent } from "../../shared/protocol/agent.ts";
import { tryParseJson } from "../../shared/util/text.ts";
import type { ConnectionRef } from "../base/connections.ts";
import { readFileIfPresent } from "../base/files.ts";
import { findProgram } from "../base/find-program.ts";
import type { Agent } from "./agent.ts";
import { AGENTS } from "./index.ts";
import { isManaged } from "./script/managed.ts";

/** The last part of a path that is a version, as in `Caskroom/codex/0.177.4/codex` or `claude/versions/2.1.0`. */
const VERSION_IN_PATH = /.*[\\/](\d+\.\d+\.\d+[\w.+-]*)(?:[\\/]|$)/;

export interface AgentOnMachine {
  name: CodingAgent;
  /** Unknown if its program is not on the PATH, or was not put there by an installer. */
  version?: string | undefined;
  /** Whether its forwarders are in place, and call this connection's device. */
  connected: boolean;
}

/** The agents that this user has. It starts none of them, so a device can ask as often as it reports. */
export function agentsOnMachine(connection: ConnectionRef): AgentOnMachine[] {
  return AGENTS.filter(isPresent).map((agent) => ({
    name: agent.name,
    version: versionOf(agent),
    connected: agent.reaches(connection) || isManaged(agent.wiring, connection),
  }));
}

/** An editor's extension brings its own copy of the program, and leaves only the folder to be seen. */
export function isPresent(agent: Agent): boolean {
  return programOf(agent) !== undefined || existsSync(agent.folder());
}

export function programOf({ program }: Pick<Agent, "program">): string | undefined {
  return findProgram(program, { cwd: process.cwd(), env: process.env });
}

function versionOf(agent: Agent): string | undefined {
  const program = programOf(agent);
  if (program === undefined) return undefined;

  const path = realpathSync(program);
  for (let folder = dirname(path); folder.includes("node_modules"); folder = dirname(folder)) {
    const { version } = Object(tryParseJson(readFileIfPresent(join(folder, "package.json")) ?? ""));
    if (typeof version === "string") return version;
  }
  return VERSION_IN_PATH.exec(path)?.[1];
}
