import { childSpans, memberSpans } from "./scan.ts";

/** A valid JSON value that is carried as the text it came in. */
export class RawJson {
  constructor(readonly text: string) {}

  member(key: string): RawJson | undefined {
    if (!this.text.trimStart().startsWith("{")) return undefined;
    const span = memberSpans(this.text).get(key)?.at(-1);
    return span && new RawJson(this.text.slice(span.start, span.end).trim());
  }

  items(): RawJson[] {
    if (!this.text.trimStart().startsWith("[")) return [];
    return childSpans(this.text).map(({ start, end }) => new RawJson(this.text.slice(start, end).trim()));
  }
}

/** `JSON.stringify`, except that each `RawJson` is written as it is. */
export function writeJson(value: unknown): string {
  if (value instanceof RawJson) return value.text;
  if (Array.isArray(value)) return `[${value.map(writeJson).join(",")}]`;
  if (typeof value !== "object" || value === null) return JSON.stringify(value) ?? "null";

  const members = Object.entries(value).filter(([, member]) => member !== undefined);
  return `{${members.map(([key, member]) => `${JSON.stringify(key)}:${writeJson(member)}`).join(",")}}`;
}

export function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}
