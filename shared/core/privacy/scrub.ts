import { TRACE_PAYLOAD_CHARS } from "../../protocol/limits.ts";
import { type Mask, masked, REDACTED } from "../../protocol/redacted.ts";
import { cached } from "../../util/cached.ts";
import { clip, type Span, tryParseJson } from "../../util/text.ts";
import { findCredentials } from "../match/credentials.ts";
import { findCommandPasswords } from "./command-passwords.ts";
import { envValuesOf, findEnvValues } from "./env-values.ts";
import { escapeStart, looksLikeJson } from "./json-strings.ts";
import { type SecretFinder, secretFinder } from "./known-secrets.ts";

/** Cuts text to a length, and masks the secrets in it. JSON that fits stays valid. */
export type Scrub = (text: string, maxChars: number, findMore?: SecretFinder) => string;

/** The search goes this far past the cut, to recognise a credential that the cut falls in. */
const LOOK_AHEAD_CHARS = 4096;

/** Masks these values, credentials of well-known formats, passwords in commands, and the values of environment files. */
export function scrubberOf(secrets: readonly string[]): Scrub {
  const findSecrets = secretFinder(secrets);

  return (text, maxChars, findMore) => {
    const searchedChars = maxChars + LOOK_AHEAD_CHARS;
    const searched = text.slice(0, searchedChars);
    const spans = findSecrets(text, maxChars).concat(
      findCredentials(searched),
      findCommandPasswords(searched),
      findEnvValues(text, searchedChars),
      findMore?.(text, maxChars) ?? [],
    );
    return clip(withSpansMasked(clip(text, maxChars), spans), maxChars);
  };
}

/** For what hooks say about an event. They may quote a value of an environment file in it, with nothing to tell it by. */
export function replyScrubber(scrub: Scrub, event: { text: string } | undefined): Scrub {
  let findQuoted: SecretFinder | undefined;
  return (text, maxChars) => {
    // Most hooks say nothing, and then the event is not searched.
    if (!event || text === "") return scrub(text, maxChars);
    findQuoted ??= secretFinder(envValuesOf(event.text, TRACE_PAYLOAD_CHARS));
    return scrub(text, maxChars, findQuoted);
  };
}

/** Masks only those quotes, for a reply that is scrubbed later, where its event is no longer at hand. */
export function withoutEnvValuesOf(event: { text: string }, reply: string): string {
  if (reply === "") return reply;
  return withSpansMasked(reply, secretFinder(envValuesOf(event.text, TRACE_PAYLOAD_CHARS))(reply, reply.length));
}

/** Masked text for people to read: if anything is left out, it ends in an ellipsis. */
export function scrubbedExcerpt(text: string, maxChars: number, scrub: Scrub): string {
  // A mask may be longer or shorter than what it hides.
  const shown = scrub(text, maxChars + 1);
  return Math.max(text.length, shown.length) > maxChars ? `${clip(shown, maxChars - 1)}…` : shown;
}

export type Masker = (reply: string, event: { text: string }) => string;

/**
 * Masks these values alone, and cuts nothing. It is for a reply that is acted on, where a guess would change the act.
 * A value that the event holds stays: its sender knows it, and a rewrite has to give it back whole.
 */
export function secretMasker(secrets: readonly string[]): Masker {
  const findSecrets = secretFinder(secrets);
  return (reply, event) => {
    const spans = findSecrets(reply, reply.length);
    if (spans.length === 0) return reply;
    const inEvent = new Map<string, boolean>();
    const isKnown = (secret: string): boolean => cached(inEvent, secret, () => event.text.includes(secret));
    const unknown = spans.filter(({ start, end }) => !isKnown(reply.slice(start, end)));
    return withSpansMasked(reply, unknown);
  };
}

function withSpansMasked(text: string, spans: Span[]): string {
  if (spans.length === 0) return text;
  spans.sort((a, b) => a.start - b.start);
  const isJson = looksLikeJson(text) && tryParseJson(text) !== undefined;
  const masks = (isJson ? masksInJson(text, spans) : spans).filter(({ start }) => start < text.length);
  return masked(text, masks);
}

const SCALAR = /"[^"\\]*(?:\\.[^"\\]*)*"|[\w.+-]+/g;

/** A secret can be any text, so its span may take in a number, half an escape, or the end of one string and more. */
function masksInJson(json: string, spans: readonly Span[]): Mask[] {
  const masks: Mask[] = [];
  let first = 0;
  for (const { 0: scalar, index } of json.matchAll(SCALAR)) {
    const isString = scalar.startsWith('"');
    const [from, to] = isString ? [index + 1, index + scalar.length - 1] : [index, index + scalar.length];
    while ((spans[first]?.end ?? Number.POSITIVE_INFINITY) <= from) first++;

    for (let next = first, span = spans[next]; span && span.start < to; span = spans[++next]) {
      const start = escapeStart(json, Math.max(span.start, from));
      let end = Math.min(span.end, to);
      while (escapeStart(json, end) < end) end++;
      if (start < end) masks.push(isString ? { start, end } : { start: from, end: to, replacement: `"${REDACTED}"` });
    }
  }
  return masks;
}
