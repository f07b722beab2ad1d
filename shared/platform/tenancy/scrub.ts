import type { TenantConfig } from "../../protocol/config.ts";
import { REDACTED } from "../../protocol/redacted.ts";
import { cached } from "../../util/cached.ts";
import { clip, escapeRegex } from "../../util/text.ts";
import { KEY_PATTERN } from "./keys.ts";
import { secretsOf } from "./secrets.ts";

/** Cuts text to a length, and hides the tenant's secrets in it. Receivers do echo the headers that they were sent. */
export type Scrub = (text: string, maxChars: number) => string;

/** Shorter values turn up in ordinary text, and hiding them there would show what they are. */
const MIN_SECRET_CHARS = 6;
/** Only this much of a secret is searched for, so that a long one cannot make the search slow. */
const HEAD_CHARS = 12;
/** Text that is full of near misses is cut off once this many characters have been compared. */
const MAX_COMPARED_CHARS = 2_000_000;
const KEY_CHARS = 80;

const scrubbers = new WeakMap<TenantConfig, Scrub>();

export function scrubberFor(config: TenantConfig): Scrub {
  return cached(scrubbers, config, () => scrubberOf(secretsOf(config)));
}

function scrubberOf(values: readonly string[]): Scrub {
  const secrets = [...new Set(values.flatMap((secret) => [secret, JSON.stringify(secret).slice(1, -1)]))]
    .filter((secret) => secret.length >= MIN_SECRET_CHARS)
    .sort((a, b) => b.length - a.length);
  const byStart = new Map<string, string[]>();
  for (const secret of secrets) cached(byStart, secret.slice(0, MIN_SECRET_CHARS), () => []).push(secret);

  const heads = new Set(secrets.map((secret) => escapeRegex(secret.slice(0, HEAD_CHARS))));
  const pattern = new RegExp([`(${KEY_PATTERN})`, ...heads].join("|"), "g");

  return (text, maxChars) => {
    // A secret is confirmed in the whole text, so one that straddles the cut is hidden too.
    const searched = text.slice(0, maxChars + KEY_CHARS);
    let result = "";
    let copied = 0;
    let compared = 0;

    pattern.lastIndex = 0;
    for (let match = pattern.exec(searched); match && match.index < maxChars; match = pattern.exec(searched)) {
      const { index } = match;
      if (compared > MAX_COMPARED_CHARS) return clip(result + text.slice(copied, index), maxChars);

      const candidates = byStart.get(text.slice(index, index + MIN_SECRET_CHARS)) ?? [];
      const found = match[1] ?? candidates.find((secret) => text.startsWith(secret, index));
      compared += candidates.length * (candidates[0]?.length ?? 0);
      pattern.lastIndex = index + (found?.length ?? 1);
      if (!found) continue;

      result += text.slice(copied, index) + REDACTED;
      copied = pattern.lastIndex;
    }
    return clip(result + clip(text, maxChars).slice(copied), maxChars);
  };
}
