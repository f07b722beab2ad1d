import { cached } from "../../util/cached.ts";
import { escapeRegex, type Span } from "../../util/text.ts";

/** Shorter values turn up in ordinary text, and hiding them there would show what they are. */
export const MIN_SECRET_CHARS = 6;
/** Only this much of a secret is searched for, so that a long one cannot make the search slow. */
const HEAD_CHARS = 12;
/** In text that is full of near misses, all the rest counts as secret once this many characters have been compared. */
const MAX_COMPARED_CHARS = 2_000_000;

/** Gives the secrets that begin in the first `maxChars` of a text. */
export type SecretFinder = (text: string, maxChars: number) => Span[];

/** What JSON writers escape beyond the need: those of Python, Go and PHP, in this order. */
const OPTIONAL_ESCAPES = [/[^ -~]/g, /[&<>]/g, /\/|[^ -~]/g];

/** Finds these values as they are, in a URL, in JSON, and in JSON inside JSON, and their starts where "…" ends the text. */
export function secretFinder(values: readonly string[]): SecretFinder {
  const secrets = [...new Set(values.filter((value) => value.length >= MIN_SECRET_CHARS).flatMap(spellingsOf))].sort(
    (a, b) => b.length - a.length,
  );
  if (secrets.length === 0) return () => [];

  const byStart = new Map<string, string[]>();
  for (const secret of secrets) cached(byStart, secret.slice(0, MIN_SECRET_CHARS), () => []).push(secret);
  const heads = new RegExp(
    [...new Set(secrets.map((secret) => escapeRegex(secret.slice(0, HEAD_CHARS))))].join("|"),
    "g",
  );

  return (text, maxChars) => {
    const searched = text.slice(0, maxChars + HEAD_CHARS);
    const spans: Span[] = [];
    let compared = 0;

    heads.lastIndex = 0;
    for (let match = heads.exec(searched); match; match = heads.exec(searched)) {
      const start = match.index;
      if (compared > MAX_COMPARED_CHARS) return [...spans, { start, end: text.length }];

      const candidates = byStart.get(text.slice(start, start + MIN_SECRET_CHARS)) ?? [];
      const found = candidates.find((secret) => text.startsWith(secret, start));
      compared += candidates.length * (candidates[0]?.length ?? 0);
      heads.lastIndex = start + (found?.length ?? 1);
      if (found) spans.push({ start, end: heads.lastIndex });
    }
    return text.endsWith("…") ? [...spans, ...cutSecret(text.slice(0, -1), secrets)] : spans;
  };
}

/** The start of a secret at the end of a text, which someone who did not know the secret has cut there. */
function cutSecret(text: string, secrets: readonly string[]): Span[] {
  const end = text.length;
  let earliest = end;
  let compared = 0;
  for (const secret of secrets) {
    const head = secret.slice(0, MIN_SECRET_CHARS);
    for (let at = text.indexOf(head, end - secret.length); at !== -1; at = text.indexOf(head, at + 1)) {
      compared += end - at;
      if (compared <= MAX_COMPARED_CHARS && !secret.startsWith(text.slice(at))) continue;
      earliest = Math.min(earliest, at);
      break;
    }
  }
  return earliest < end ? [{ start: earliest, end }] : [];
}

function spellingsOf(value: string): string[] {
  const plain = escaped(value);
  const inJson = [plain, ...OPTIONAL_ESCAPES.map((characters) => plain.replace(characters, escapeOf))];
  // Going through UTF-8 replaces a lone surrogate, which cannot be percent-encoded.
  return [value, encodeURIComponent(Buffer.from(value).toString()), ...inJson, ...inJson.map(escaped)];
}

function escaped(text: string): string {
  return JSON.stringify(text).slice(1, -1);
}

function escapeOf(character: string): string {
  return character === "/" ? "\\/" : `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
}
