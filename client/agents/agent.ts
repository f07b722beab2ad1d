import type { CodingAgent } from "../../shared/protocol/agent.ts";
import type { ForwardingPlan } from "../../shared/protocol/claude-code.ts";
import type { HookDefinition } from "../../shared/protocol/hook.ts";
import type { Connection, ConnectionRef } from "../base/connections.ts";
import type { Sender } from "../base/device-control/set-up.ts";
import type { ReadyDevice } from "../base/device-control/start.ts";
import type { Profile } from "../base/profile.ts";
import type { Finding } from "./findings.ts";
import type { Wiring } from "./wiring.ts";

/** A coding agent on this machine. The device and the commands know it only through this. */
export interface Agent {
  /** As it is typed after `hookyard install`. */
  name: CodingAgent;
  /** The command that starts it. */
  program: string;
  /** Where it keeps the user's settings. It makes this folder when it first runs. */
  folder(): string;
  relocation: Relocation;
  /** Whether it takes an `InstallTarget`. */
  hasChoiceOfFile?: true;
  wiring: Wiring;
  /** Whether any of its user's forwarders call this connection's device. */
  uses(connection: ConnectionRef): boolean;
  /** Whether those are also in a state in which the agent runs them. */
  reaches(connection: ConnectionRef): boolean;
  /** Brings those forwarders in step with the hooks. Returns whether it could. */
  applyPlan(connection: Connection, plan: ForwardingPlan): boolean;
  /** Loaded on demand, since a device needs none of it. */
  setup(): Promise<Setup>;
}

/** How `hookyard run` points an agent at another folder than its user's. */
export interface Relocation {
  variables(folder: string): Record<string, string>;
  /** The files that `install` writes, from the folder down and with `/` between the parts. */
  written: readonly string[];
  /** Mends whatever the agent would miss in the new folder. */
  adapt?(from: string, to: string): void;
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
  install(options: InstallOptions, linkFor: LinkFor): Promise<Installed>;
  uninstall(target: InstallTarget): Uninstalled;
  /** Returns whether this machine has forwarders of its own. */
  setPaused(paused: boolean): boolean;
  /** For a session that starts in `root`, with these further settings files. */
  examine(root: string, settings: readonly string[]): Promise<Examination>;
}

/** For the user. */
export interface Installed {
  lines: string[];
  warnings: string[];
}

export interface Uninstalled {
  /** The files that were looked at, and those of them that held forwarders. */
  files: string[];
  cleaned: string[];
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

export interface LinkRequest {
  cloud?: boolean | undefined;
  /** Where the agent's forwarders led before, which serves if the user is not logged in. */
  last?: ConnectionRef | undefined;
  /** Keys that only the agent's own records hold. */
  keys?: KeyRequest["earlier"];
}

/** The way to a tenant. One command makes it once, for all its agents. */
export interface Link {
  sender: Sender;
  /** None for forwarders that call the gateway. */
  device?: ReadyDevice;
  /** The words that start a command forwarder. */
  program: string[];
}

/** It makes keys and starts the device, so an agent asks only once it knows that it can write its files. */
export type LinkFor = (request: LinkRequest) => Promise<Link>;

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
