import { existsSync, mkdirSync } from "node:fs";
import { digestOf } from "../../shared/protocol/device-digest.ts";
import type { CallFrame } from "../../shared/protocol/device-frames.ts";
import type { LocalSession } from "../agents/claude-code/local-sessions.ts";
import { homePath } from "../base/profile.ts";
import type { Surroundings } from "./launch.ts";
import type { LocalHook } from "./local-hook.ts";

/** What a device has of its own, for the sessions that run elsewhere. */
export interface Home {
  root: string;
  env: Record<string, string | undefined>;
  /** The device's key, which no hook gets under any name. */
  key: string;
}

/** Credentials, telemetry settings, and what would describe some other session than the event's. */
const WITHHELD =
  /^(OTEL_|HOOKYARD_(KEY|OPERATOR_TOKEN)$|CLAUDE_(ENV_FILE|EFFORT|CODE_SESSION_ID|PLUGIN_ROOT|PLUGIN_DATA)$)/;
/** Two values come from the event. Scripts put them in paths and unquoted words, so they pass only as plain words. */
const PLAIN_WORD = /^\w[\w.:@-]{0,255}$/;

/** The directory and environment of a hook. No path in them comes from the event. */
export function surroundingsOf(
  hook: LocalHook,
  call: Pick<CallFrame, "sessionId" | "payload">,
  session: LocalSession | undefined,
  home: Home,
): Surroundings {
  const projectRoot = session?.projectRoot ?? home.root;
  // The agent may have removed the directory that it stood in, such as a worktree.
  const cwd = session && existsSync(session.cwd) ? session.cwd : projectRoot;

  const inherited = session ? { ...session.env, ...hook.env?.local } : { ...home.env, ...hook.env?.remote };
  const env: Surroundings["env"] = Object.create(null);
  for (const [name, value] of Object.entries(inherited)) {
    if (value !== undefined && !WITHHELD.test(name) && !value.includes(home.key)) env[name] = value;
  }

  Object.assign(env, { PWD: cwd, CLAUDE_PROJECT_DIR: projectRoot, CLAUDECODE: "1" }, pluginVariables(hook.pluginRoot));
  if (PLAIN_WORD.test(call.sessionId)) env.CLAUDE_CODE_SESSION_ID = call.sessionId;
  const effort = effortOf(call.payload);
  if (effort) env.CLAUDE_EFFORT = effort;
  const envFile = session?.envFileFor(hook.definition.event, hook.id);
  if (envFile) env.CLAUDE_ENV_FILE = envFile;
  return { cwd, env };
}

function pluginVariables(pluginRoot: string | undefined): Record<string, string> {
  if (pluginRoot === undefined) return {};
  const data = homePath("plugin-data", digestOf(pluginRoot).slice(0, 16));
  mkdirSync(data, { recursive: true, mode: 0o700 });
  return { CLAUDE_PLUGIN_ROOT: pluginRoot, CLAUDE_PLUGIN_DATA: data };
}

function effortOf(payload: string): string | undefined {
  const level: unknown = payload.includes('"effort"') ? JSON.parse(payload).effort?.level : undefined;
  return typeof level === "string" && PLAIN_WORD.test(level) ? level : undefined;
}
