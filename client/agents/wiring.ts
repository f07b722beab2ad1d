import type { NativeEvent } from "../../shared/core/agents/translation/events.ts";
import type { CodingAgent } from "../../shared/protocol/agent.ts";
import type { FileEdit } from "./file-edit.ts";
import type { Finding } from "./findings.ts";

// An agent that has no usable http hook calls a forwarding script. Its own files never change after `install`, since
// Codex would stop trusting them and no running session would reload them. All that follows the hooks is in the script.

export type WiredEvent = Pick<NativeEvent, "name" | "row" | "isGate" | "matcher">;

/** What an agent's file has to say for one event. */
export interface Entry extends WiredEvent {
  command: string;
  timeoutSeconds: number;
}

/** How an agent is made to call a forwarding script. Any agent can be, in its system-level settings. */
export interface Wiring {
  name: CodingAgent;
  events: readonly WiredEvent[];
  /** The events that tell the device about a session. They start Node, so none of them is a gate. */
  announcements: readonly string[];
  /** Holds the project's root, in a hook's environment. */
  projectVariable?: string;
  /** Further headers for each event, whose values a shell expands. */
  headers?: Record<string, string>;
  /** Where only an administrator writes. */
  managedFolder: string;
  managedEdits(entries: Entry[]): FileEdit[];
  /** What a user or a project can still do to managed forwarders. */
  managedLimit?: string;
}

/** An agent that calls a script in its user's settings too. */
export interface UserWiring extends Wiring {
  program: string;
  folder(): string;
  edits(folder: string, entries: Entry[]): FileEdit[];
  /** Loaded on demand, since a device needs none of it. */
  checks(): Promise<Checks>;
  /** For an agent that runs only the hooks that its user has approved. */
  approval?: Approval;
}

export interface Checks {
  /** What would keep a session in `root` from calling the forwarders, and the hooks that it would run itself. */
  examine(root: string, folder: string): Promise<Finding[]>;
}

export interface Approval {
  /** The user's file in which the agent keeps it. */
  file(folder: string): string;
  isGiven(folder: string): boolean;
  /** Throws, with the way to do it by hand, if the forwarders end up unapproved. */
  give(folder: string, consent: (question: string) => Promise<boolean>): Promise<void>;
  /** The file's text without it. It is asked while the forwarders are still in place. */
  withdraw(text: string, folder: string): string;
}
