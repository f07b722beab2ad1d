import type { HookPolicy } from "../../../protocol/config.ts";
import { HEADER } from "../../../protocol/headers.ts";
import type { Hook } from "../../../protocol/hook.ts";
import { type Failure, failed } from "../../../protocol/outcome.ts";
import type { HookCall } from "../../engine/call.ts";
import { urlIsAllowed } from "../../network/url-patterns.ts";
import type { HandlerConfig, HandlerContext } from "../handler.ts";
import { expandHeaders } from "./headers.ts";
import { signatureHeaders } from "./signing.ts";

type HttpRequest = Pick<HookCall<"http">, "hook" | "payload">;

/** The tenant's policy, and that of the file which the hook came from. A hook must pass both. */
function policiesFor({ origin }: Pick<Hook, "origin">, config: HandlerConfig): HookPolicy[] {
  const source = origin.kind === "import" ? config.sources.find(({ id }) => id === origin.source) : undefined;
  return source ? [config.settings, source] : [config.settings];
}

export function policyRefusal(
  hook: Pick<HttpRequest["hook"], "handler" | "origin">,
  config: HandlerConfig,
): Failure | undefined {
  const { url } = hook.handler;
  const allowed = policiesFor(hook, config).every(({ allowedHttpHookUrls: list }) => !list || urlIsAllowed(url, list));
  return allowed ? undefined : failed("url_refused", "The hook's URL is not in allowedHttpHookUrls.");
}

/** A tenant hook's headers, with its secrets filled in. `notes` learns of each variable that stayed empty. */
export function requestHeaders(call: HttpRequest, context: HandlerContext, notes: string[]): Record<string, string> {
  return { ...ownHeaders(call.hook, context.config, notes), ...gatewayHeaders(call, context) };
}

/** The headers that say what this request is, and its signature. */
export function gatewayHeaders({ hook, payload }: HttpRequest, context: HandlerContext): Record<string, string> {
  const { delivery } = context;
  const nowMs = context.clock.now();
  const { secret } = hook.handler;
  const previous = hook.previousSecret && nowMs < hook.previousSecret.expiresAtMs ? [hook.previousSecret.secret] : [];

  return {
    ...delivery?.headers,
    [HEADER.hook]: hook.id,
    ...(!delivery?.isBatch && eventHeaders(context)),
    ...(delivery && { "webhook-id": delivery.id }),
    ...(secret &&
      signatureHeaders(
        { id: delivery?.id ?? crypto.randomUUID(), timestampSeconds: Math.floor(nowMs / 1000), body: payload.bytes },
        [secret, ...previous],
      )),
  };
}

function eventHeaders(context: HandlerContext): Record<string, string> {
  const { delivery, traceparent, tracestate } = context;
  return {
    [HEADER.agent]: context.agent,
    [HEADER.event]: context.row.name,
    [HEADER.sender]: context.session.sender,
    [HEADER.traceId]: context.traceId,
    ...(traceparent && { traceparent }),
    ...(tracestate && { tracestate }),
    ...(delivery && { [HEADER.sequence]: String(delivery.sequence) }),
  };
}

function ownHeaders(hook: HookCall<"http">["hook"], config: HandlerConfig, notes: string[]): Record<string, string> {
  return expandHeaders(hook.handler.headers, (name) => {
    const allowed =
      hook.handler.allowedEnvVars?.includes(name) &&
      policiesFor(hook, config).every(({ httpHookAllowedEnvVars: list }) => !list || list.includes(name));
    const value = allowed ? config.secrets.find(({ id }) => id === name)?.value : undefined;

    if (value === undefined) {
      const why = allowed ? "there is no such secret" : "allowedEnvVars or httpHookAllowedEnvVars leaves it out";
      notes.push(`$${name} was sent empty: ${why}.`);
    }
    return value;
  });
}
