/** At most `max` UTF-16 units of the text, without half of a surrogate pair at the end. */
export function clip(text: string, max: number): string {
  if (text.length <= max) return text;
  const splitsPair = (text.codePointAt(max - 1) ?? 0) > 0xffff;
  return text.slice(0, Math.max(0, splitsPair ? max - 1 : max));
}

/** Like `clip`, for text that people read: if anything is left out, it ends in an ellipsis. */
export function ellipsize(text: string, max: number): string {
  return text.length <= max ? text : `${clip(text, max - 1)}…`;
}

/** The source of a regular expression that matches just this text. */
export function escapeRegex(text: string): string {
  return text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
}

/** The value that the text holds, or nothing if it is not JSON. */
export function tryParseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** A part of a text, in UTF-16 units. `end` is the first that is not in it. */
export interface Span {
  start: number;
  end: number;
}
