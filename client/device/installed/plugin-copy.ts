import { urlMark } from "../../../shared/core/policy/device-policy.ts";
import type { Hook } from "../../../shared/protocol/hook.ts";
import type { Skip } from "../../../shared/protocol/outcome.ts";
import { findSession } from "../../agents/local-sessions.ts";
import { leftToClient } from "../runner.ts";

/** Skips an http hook of the gateway's that the agent is sure to run itself, from a plugin. Its URL is hidden here. */
export function skipForPluginCopy(hook: Hook, session: { tenantId: string; sessionId: string }): Skip | undefined {
  const { handler, origin } = hook;
  if (handler.type !== "http" || origin.kind !== "import") return undefined;

  const local = findSession(session.sessionId);
  const url = local?.pluginUrls().find((each) => handler.url.endsWith(urlMark(session.tenantId, each)));
  return url === undefined ? undefined : leftToClient(local?.nativeFileOf({ ...hook, handler: { ...handler, url } }));
}
