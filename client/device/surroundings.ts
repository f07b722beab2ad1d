import { existsSync, mkdirSync } from "node:fs";
import { digestOf } from "../../shared/protocol/device-digest.ts";
import type { CallFrame } from "../../shared/protocol/device-frames.ts";
import { eventText } from "../../shared/protocol/feed.ts";
import type { LocalSession } from "../agents/agent.ts";
import { CONVENTIONS } from "../agents/index.ts";
import { homePath } from "../base/profile.ts";
import type { Surroundings } from "./launch.ts";
import type { LocalHook } from "./local-hook.ts";
import { optionVariables } from "./plugin-options.ts";

/** What a device has of its own, for the sessions that run elsewhere. */
export interface Home {
  root: string;
  env: Record<string, string | undefined>;
  /** The device's key, which no hook gets under any name. */
  key: string;
}

/** Credentials and telemetry settings. */
const WITHHELD = /^(OTEL_|HOOKYARD_(KEY|PUBLISHER_KEY|OPERATOR_TOKEN)$)/;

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
  const own = CONVENTIONS.variablesFor({
    projectRoot,
    sessionId: call.sessionId,
    payload: call.payload,
    plugin:
      hook.pluginRoot === undefined
        ? undefined
        : { root: hook.pluginRoot, data: hook.pluginData ?? pluginData(hook.pluginRoot) },
    envFile: session?.envFileFor(eventText(hook.definition.event), hook.id),
  });

  const env: Surroundings["env"] = Object.create(null);
  for (const [name, value] of Object.entries({ ...inherited, ...own, ...optionVariables(hook), PWD: cwd })) {
    if (value !== undefined && !WITHHELD.test(name) && !value.includes(home.key)) env[name] = value;
  }
  return { cwd, env };
}

/** A folder that outlives a plugin's runs. `plugin` is a path that stays the same over its versions. */
export function pluginData(plugin: string): string {
  const data = homePath("plugin-data", digestOf(plugin).slice(0, 16));
  mkdirSync(data, { recursive: true, mode: 0o700 });
  return data;
}
