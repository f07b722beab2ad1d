import { resolveHook } from "../../../shared/core/policy/hooks.ts";
import { CodingAgentSchema } from "../../../shared/protocol/agent.ts";
import type { HookPolicy } from "../../../shared/protocol/config.ts";
import type { Finding } from "../../../shared/protocol/errors.ts";
import type { StoredHook } from "../../../shared/protocol/hook.ts";

const FILTERS = ["matcher", "if", "project", "subagent"] as const;
const ALLOW_LISTS = ["allowedHttpHookUrls", "httpHookAllowedEnvVars"] as const;

/** Each way in which a hook may now let through what it stopped before. */
export function* weakenings(earlier: StoredHook, later: StoredHook): Iterable<string> {
  const [before, after] = [resolveHook(earlier), resolveHook(later)];
  if (before.mode === "blocking" && after.mode !== "blocking") yield `it is ${after.mode}, and no longer blocks`;
  if (before.onFailure === "block" && after.onFailure !== "block") yield "a failure no longer blocks";
  if (after.once && !before.once) yield "it stops after its first success in a session";
  if (after.timeoutMs < before.timeoutMs && after.onFailure !== "block") {
    yield `it is passed over after ${after.timeoutMs} ms, where it had ${before.timeoutMs}`;
  }

  for (const filter of FILTERS) {
    if (after[filter] === undefined || after[filter] === before[filter]) continue;
    if (filter === "matcher" && surelyCovers(after[filter], before[filter])) continue;
    const was = before[filter] === undefined ? "it had none" : `it was "${before[filter]}"`;
    yield `its ${filter} is "${after[filter]}", where ${was}`;
  }

  const dropped = (before.agents ?? CodingAgentSchema.options).filter(
    (agent) => after.agents?.includes(agent) === false,
  );
  if (dropped.length > 0) yield `it no longer runs for ${dropped.join(", ")}`;

  if (before.handler.type !== "http" || after.handler.type !== "http") return;
  if (before.handler.secret && !after.handler.secret) yield "its requests are no longer signed";
  for (const header of Object.keys(before.handler.headers ?? {})) {
    if (after.handler.headers?.[header] === undefined) yield `the header ${header} is no longer sent`;
  }
}

function surelyCovers(matcher: string, earlier = ""): boolean {
  if (matcher === "" || matcher === "*") return true;
  const names = matcher.split("|");
  return /^[\w|]+$/.test(matcher) && earlier.split("|").every((name) => name !== "" && names.includes(name));
}

export function* policyWeakenings(before: HookPolicy, after: HookPolicy): Iterable<Finding> {
  if (after.disableAllHooks && !before.disableAllHooks) {
    yield { path: "disableAllHooks", message: "This weakens the source: its hooks ran until now." };
  }
  for (const path of ALLOW_LISTS) {
    const allowed = before[path];
    if (!allowed || after[path]?.every((item) => allowed.includes(item))) continue;
    yield { path, message: `This weakens the source: the list ${after[path] ? "has new entries" : "is gone"}.` };
  }
}
