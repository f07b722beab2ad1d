import type { CodingAgent } from "../../shared/protocol/agent.ts";
import type { Hook, HookDefinition } from "../../shared/protocol/hook.ts";
import type { Connection, ConnectionRef } from "../base/connections.ts";
import type { Sender } from "../base/device-control/set-up.ts";
import type { Profile } from "../base/profile.ts";
import type { Finding } from "./findings.ts";

/** A coding agent on this machine. The device and the commands know it only through this. */
export interface Agent {
  /** As it is typed after `hookyard install`. */
  name: CodingAgent;
  /** The command that starts it. */
  program: string;
  /** Where it keeps the user's settings. It makes this folder when it first runs. */
  folder(): string;
  /** Whether any of its forwarders call this connection's device. */
  uses(connection: ConnectionRef): boolean;
  /** Finds nothing for a session of another machine or another agent. */
  findSession(sessionId: string): LocalSession | undefined;
  /** The session as it stood for this event. It may wait briefly for the agent to announce it. */
  sessionAt(sessionId: string, payload: string): Promise<LocalSession | undefined>;
  /** Keeps the agent's forwarders in step with the hooks, from within the connection's device. */
  follow(connection: Connection): Follower;
  /** Loaded on demand, since a device needs none of it. */
  setup(): Promise<Setup>;
}

/** Neither function throws. */
export interface Follower {
  /** Takes the hooks that are switched on. A device that only relays never learns them. */
  changed(hooks: readonly Hook[]): void;
  /** Called every few seconds. */
  tick(): void;
}

/** What a session on this machine said about itself. Nothing in it comes from the gateway. */
export interface LocalSession {
  projectRoot: string;
  cwd: string;
  env: Record<string, string>;
  /** The file in which this hook can leave exports for the session's later commands. */
  envFileFor(event: string, hookId: string): string | undefined;
  /** The settings file, or plugin's file, from which the agent is sure to run this hook itself. */
  nativeFileOf(hook: HookDefinition, pluginRoot?: string): string | undefined;
  /** What the http hooks of the session's plugins call. */
  pluginUrls(): string[];
  /** The latest turns of the session, or of one of its subagents, as plain text. */
  readTranscript(input: { agentId?: string | undefined }): Promise<string>;
}

/** Connects the agent to a gateway, and checks the connection. It prints nothing. */
export interface Setup {
  install(options: InstallOptions, senderFor: SenderFor): Promise<{ lines: string[]; warnings: string[] }>;
  /** Returns the files that it looked at, and those of them that held forwarders. */
  uninstall(target: InstallTarget): { files: string[]; cleaned: string[] };
  /** Returns whether this machine has forwarders of its own. */
  setPaused(paused: boolean): boolean;
  /** For a session that starts in `root`, with these further settings files. */
  examine(root: string, settings: readonly string[]): Examination;
}

export interface InstallTarget {
  settings?: string | undefined;
  cloud?: boolean | undefined;
}

export interface InstallOptions extends InstallTarget {
  failClosed?: boolean | undefined;
  /** Asked before Hookyard approves its forwarders in the user's name, where an agent runs only approved hooks. */
  consent(question: string): Promise<boolean>;
}

export interface KeyRequest {
  /** The name of a new key. */
  label: string;
  /** Keys that may be used again, if they still work. */
  earlier: (Profile & { tenantId: string })[];
  /** The gateway to use if the user is not logged in. */
  fallback: Profile | undefined;
}

export type SenderFor = (request: KeyRequest) => Promise<Sender>;

/** What `doctor` learns of an agent without the gateway. */
export interface Examination {
  routes: Route[];
  findings: Finding[];
  /** The hooks that the agent runs itself, of which the gateway sees nothing. */
  nativeHooks: { file: string; definition: HookDefinition }[];
}

/** One set of forwarders, and the gateway that their events reach. */
export interface Route {
  profile: Profile;
  /** Set if they call a device. */
  connection: Connection | undefined;
  /** What to do if the key is refused. */
  keyFix: string;
  examine(isReachable: boolean): Promise<Finding[]>;
}
