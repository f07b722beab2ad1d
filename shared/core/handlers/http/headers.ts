const VARIABLE = /\$(?:([A-Z_][A-Z0-9_]*)|\{([A-Z_][A-Z0-9_]*)\})/g;

/** Headers that frame the request or that receivers trust to be ours. */
const RESERVED = /^(?:hookyard-|webhook-|(?:host|content-length|transfer-encoding|connection|upgrade|expect)$)/i;

const CREDENTIAL = /auth|token|key|secret|cookie|pass|sign|credential|session|jwt/i;

export function isReservedHeader(name: string): boolean {
  return RESERVED.test(name);
}

export function isCredentialHeader(name: string, value: string): boolean {
  return CREDENTIAL.test(name) || /^(?:bearer|basic) /i.test(value);
}

export function variablesIn(value: string): string[] {
  return Array.from(value.matchAll(VARIABLE), ([, bare, braced]) => bare ?? braced ?? "");
}

/** Fills in `$NAME` and `${NAME}`. A name without a value becomes empty, as it does in Claude Code. */
export function expandHeaders(
  headers: Readonly<Record<string, string>> | undefined,
  lookUp: (name: string) => string | undefined,
): Record<string, string> {
  const expand = (value: string): string =>
    value.replace(VARIABLE, (_, bare, braced) => lookUp(bare ?? braced) ?? "").replace(/[\r\n\0]/g, "");
  return Object.fromEntries(
    Object.entries(headers ?? {})
      .filter(([name]) => !isReservedHeader(name))
      .map(([name, value]) => [name.toLowerCase(), expand(value)]),
  );
}
