import { isCredentialHeader, variablesIn } from "../../core/handlers/http/headers.ts";
import { preprocessorHook } from "../../core/inbound/preprocessor.ts";
import type { TenantConfig } from "../../protocol/config.ts";
import type { Handler } from "../../protocol/handler.ts";
import { REDACTED } from "../../protocol/redacted.ts";

type HeaderMap = Readonly<Record<string, string>>;

/** Whether a header holds a credential in the clear, and not just `$NAME` or a scheme and `$NAME`. */
function isSecretHeader(name: string, value: string): boolean {
  const onlyVariable = variablesIn(value).length === 1 && /^(?:\w+ )?\$\{?\w+\}?$/.test(value);
  return !onlyVariable && isCredentialHeader(name, value);
}

export function hasSecretHeader(headers: HeaderMap | undefined): boolean {
  return Object.entries(headers ?? {}).some(([name, value]) => isSecretHeader(name, value));
}

export function redactHeaders(headers: HeaderMap | undefined): HeaderMap | undefined {
  return mapHeaders(headers, (name, value) => (isSecretHeader(name, value) ? REDACTED : value));
}

/** Puts back the stored values where an update repeats the mask. */
export function restoreHeaders(headers: HeaderMap | undefined, stored: HeaderMap | undefined): HeaderMap | undefined {
  const known = new Map(Object.entries(stored ?? {}));
  return mapHeaders(headers, (name, value) => (value === REDACTED ? (known.get(name) ?? value) : value));
}

export function redactHandler(handler: Handler): Handler {
  if (handler.type !== "http") return handler;
  return { ...handler, headers: redactHeaders(handler.headers), secret: handler.secret && REDACTED };
}

function mapHeaders(
  headers: HeaderMap | undefined,
  map: (name: string, value: string) => string,
): HeaderMap | undefined {
  return headers && Object.fromEntries(Object.entries(headers).map(([name, value]) => [name, map(name, value)]));
}

/** Every secret of a tenant, as it could turn up in text. */
export function secretsOf(config: TenantConfig): string[] {
  const { secrets, model, mcpServers } = config;
  const hooks = config.hooks.concat(preprocessorHook(config) ?? []);
  const inHeaders = (headers: HeaderMap | undefined): string[] =>
    Object.entries(headers ?? {})
      .filter(([name, value]) => isSecretHeader(name, value))
      .map(([, value]) => value.replace(/^\w+ /, ""));

  return [
    ...secrets.map(({ value }) => value.trim()),
    ...hooks.flatMap(({ handler }) =>
      handler.type === "http" ? [handler.secret ?? "", ...inHeaders(handler.headers)] : [],
    ),
    ...hooks.map(({ previousSecret }) => previousSecret?.secret ?? ""),
    ...mcpServers.flatMap(({ headers }) => inHeaders(headers)),
    model?.apiKey ?? "",
  ];
}
