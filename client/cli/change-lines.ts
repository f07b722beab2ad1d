import type { ConfigChange } from "../../shared/protocol/version.ts";

/** A change to the configuration as a diff, after an empty line. */
export function changeLines({ part, id, name, kind, fields }: ConfigChange): string[] {
  const label = name ?? id;
  const line = (sign: string, path: string, value: unknown): string[] =>
    value === undefined ? [] : [`  ${sign} ${path}: ${JSON.stringify(value)}`];

  return [
    "",
    `${part}${label ? ` "${label}"` : ""} ${kind}`,
    ...fields.flatMap(({ path, before, after }) => [...line("-", path, before), ...line("+", path, after)]),
  ];
}
