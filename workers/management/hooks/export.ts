import { duplicateKey } from "../../../shared/core/formats/claude-code/duplicate-key.ts";
import { CLAUDE_CODE_EVENTS } from "../../../shared/core/formats/claude-code/events.ts";
import { mayOverlap, type Selection, selectionOf } from "../../../shared/core/formats/claude-code/matcher.ts";
import { rowOf } from "../../../shared/core/formats/events.ts";
import { resolveHook } from "../../../shared/core/policy/hooks.ts";
import { redactHandler } from "../../../shared/platform/tenancy/secrets.ts";
import { HookPolicySchema, type TenantConfig } from "../../../shared/protocol/config.ts";
import { isSeveralEvents } from "../../../shared/protocol/feed.ts";
import { FEED_FIELDS } from "../../../shared/protocol/feed-fields.ts";
import type { Handler } from "../../../shared/protocol/handler.ts";
import type { StoredHook } from "../../../shared/protocol/hook.ts";
import type { Export } from "../../../shared/protocol/import.ts";
import { REDACTED } from "../../../shared/protocol/redacted.ts";
import { cached } from "../../../shared/util/cached.ts";
import { found } from "../edit.ts";
import { isFromSource } from "./import.ts";

const GATEWAY_FIELDS = ["stage", "once", "device", "project", "retryScheduleMs", "ordered", "afterVerdict"] as const;

type Group = { matcher: string | undefined; hooks: object[] };

/** The tenant's hooks, or one source's, as a Claude Code settings file. It holds no secret. */
export function exportHooks(config: TenantConfig, source: string | undefined): Export {
  const policy = source === undefined ? config.settings : found(config.sources, source, "source");
  const sourceOf = (hook: StoredHook): TenantConfig["sources"][number] | undefined =>
    source === undefined ? config.sources.find(({ id }) => isFromSource(hook, id)) : undefined;

  const findTwin = twinFinder();
  const events = new Map<string, Group[]>();
  const notExported: NonNullable<Export["notExported"]> = [];
  for (const hook of config.hooks.filter((hook) => source === undefined || isFromSource(hook, source))) {
    const own = sourceOf(hook);
    const obstacle = own?.disableAllHooks ? "Its source has disableAllHooks" : obstacleTo(hook);
    if (obstacle) {
      notExported.push({ hook: hook.name, message: `Left out. ${obstacle}, which a settings file cannot express.` });
      continue;
    }

    const { handler, secrets } = withoutSecrets(hook.handler);
    const restricted = handler.type === "http" && (own?.allowedHttpHookUrls || own?.httpHookAllowedEnvVars);
    const lost = [
      ...GATEWAY_FIELDS.filter((field) => hook[field]),
      ...secrets,
      ...(restricted ? ["its source's allow-lists"] : []),
    ];
    if (lost.length > 0) notExported.push({ hook: hook.name, message: `Exported without ${lost.join(", ")}.` });
    const twin = findTwin(hook);
    if (twin) {
      const message = `It has the same handler as "${twin.name}". Where both match, Claude Code runs only this one.`;
      notExported.push({ hook: hook.name, message });
    }
    addTo(events, hook, handler);
  }

  return {
    ...HookPolicySchema.strip().parse(policy),
    hooks: Object.fromEntries(events),
    notExported: notExported.length > 0 ? notExported : undefined,
  };
}

/** In a file, each of these would never run, or would start to block what it does not block now. */
function obstacleTo(hook: StoredHook): string | undefined {
  if (isSeveralEvents(hook.event)) return "It is on several events";
  const feedField = FEED_FIELDS.find((field) => hook[field]);
  if (feedField) return `It has "${feedField}"`;
  const row = CLAUDE_CODE_EVENTS.get(rowOf(hook).name);
  if (!row) return "It is on a conversation event";
  if (hook.enabled === false) return "It is switched off";
  if (hook.agents) return `It runs only for ${hook.agents.join(", ")}`;
  if (hook.subagent !== undefined) return `It runs only inside the agent "${hook.subagent}"`;
  if (hook.handler.type === "http" && row.clientSkipsHttp) return `It is an http hook on ${row.name}`;

  const { mode } = resolveHook(hook);
  const differs = mode !== resolveHook({ ...hook, mode: undefined }).mode;
  return differs && mode !== "blocking" ? `Its mode is ${mode}` : undefined;
}

/** Finds an earlier hook that a file would collapse into this one. Those of one source stood in one file already. */
function twinFinder(): (hook: StoredHook) => StoredHook | undefined {
  const seen = new Map<string, { hook: StoredHook; selection: Selection }[]>();
  return (hook) => {
    const key = duplicateKey(hook);
    if (key === undefined) return undefined;

    const { origin } = hook;
    const selection = selectionOf(hook.matcher, rowOf(hook));
    const alike = cached(seen, hook.event + key, () => []);
    const twin = alike.find(
      (other) =>
        !(origin.kind === "import" && isFromSource(other.hook, origin.source)) &&
        mayOverlap(other.selection, selection),
    );
    alike.push({ hook, selection });
    return twin?.hook;
  };
}

function withoutSecrets(stored: Handler): { handler: Handler; secrets: string[] } {
  const masked = redactHandler(stored);
  if (masked.type !== "http") return { handler: masked, secrets: [] };

  const headers = Object.entries(masked.headers ?? {});
  const open = headers.filter(([, value]) => value !== REDACTED);
  const hidden = headers.filter(([, value]) => value === REDACTED).map(([name]) => `the header ${name}`);
  return {
    handler: { ...masked, secret: undefined, headers: masked.headers && Object.fromEntries(open) },
    secrets: [...(masked.secret ? ["its signing secret"] : []), ...hidden],
  };
}

/** Only neighbours share a group, so that the order stays as it is. */
function addTo(events: Map<string, Group[]>, hook: StoredHook, handler: Handler): void {
  const { event, matcher, name, timeoutMs, onFailure, statusMessage } = hook;
  const groups = cached(events, event, () => []);
  if (groups.length === 0 || groups.at(-1)?.matcher !== matcher) groups.push({ matcher, hooks: [] });

  const timeout = timeoutMs && timeoutMs / 1000;
  groups.at(-1)?.hooks.push({ name, ...handler, if: hook.if, timeout, onFailure, statusMessage });
}
