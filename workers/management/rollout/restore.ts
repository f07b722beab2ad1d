import { redactHeaders, restoreHeaders } from "../../../shared/platform/tenancy/secrets.ts";
import { type TenantConfig, VERSIONED_PARTS } from "../../../shared/protocol/config.ts";
import type { Handler } from "../../../shared/protocol/handler.ts";
import type { StoredHook } from "../../../shared/protocol/hook.ts";

type HeaderMap = Record<string, string> | undefined;

/**
 * Today's configuration with its versioned parts as they were in the past.
 * A credential that has been replaced may have leaked, so each address keeps the one that it is sent today.
 */
export function restored(today: TenantConfig, past: TenantConfig): TenantConfig {
  const config: TenantConfig = { ...today, ...Object.fromEntries(VERSIONED_PARTS.map((part) => [part, past[part]])) };
  const { model, inbound } = past;

  const hooksToday = new Map(today.hooks.map((hook) => [hook.id, hook]));
  config.hooks = past.hooks.map((hook) => restoredHook(hooksToday.get(hook.id), hook));

  config.mcpServers = past.mcpServers.map((server) => {
    const current = today.mcpServers.find(({ id, url }) => id === server.id && url === server.url);
    return { ...server, headers: restoredHeaders(current?.headers, server.headers) };
  });
  if (model && today.model && model.baseUrl === today.model.baseUrl)
    config.model = { ...model, apiKey: today.model.apiKey };

  if (inbound?.preprocessor) {
    const handler = restoredHandler(today.inbound?.preprocessor?.handler, inbound.preprocessor.handler);
    config.inbound = { ...inbound, preprocessor: { ...inbound.preprocessor, handler } };
  }
  return config;
}

function restoredHook(today: StoredHook | undefined, past: StoredHook): StoredHook {
  const handler = restoredHandler(today?.handler, past.handler);
  const keepsSigning = handler !== past.handler && handler.type === "http" && handler.secret !== undefined;
  return { ...past, handler, previousSecret: keepsSigning ? today?.previousSecret : undefined };
}

function restoredHandler(today: Handler | undefined, past: Handler): Handler {
  if (today?.type !== "http" || past.type !== "http" || today.url !== past.url) return past;
  const secret = past.secret && (today.secret ?? past.secret);
  return { ...past, headers: restoredHeaders(today.headers, past.headers), secret };
}

function restoredHeaders(today: HeaderMap, past: HeaderMap): HeaderMap {
  return restoreHeaders(redactHeaders(past), { ...past, ...today });
}
