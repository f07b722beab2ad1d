import type { HandlerResult } from "../../core/engine/call.ts";
import { type Masker, type Scrub, scrubberOf, secretMasker } from "../../core/privacy/scrub.ts";
import type { TenantConfig } from "../../protocol/config.ts";
import type { JsonDocument } from "../../protocol/document.ts";
import { cached } from "../../util/cached.ts";
import { secretsOf } from "./secrets.ts";

const scrubbers = new WeakMap<TenantConfig, Scrub>();
const maskers = new WeakMap<TenantConfig, Masker>();

/** The members of a result that take one of a few fixed words, which a secret could happen to be. */
const WORDS_OF_OURS = ["kind", "cause", "decision"];

/** Masks this tenant's secrets too. Receivers do echo the headers that they were sent. */
export function scrubberFor(config: TenantConfig): Scrub {
  return cached(scrubbers, config, () => scrubberOf(valuesToMask(config)));
}

/** A receiver can echo the credential that it was sent, in any part of its reply to this event. */
export function withoutSecrets(result: HandlerResult, event: JsonDocument, config: TenantConfig): HandlerResult {
  const mask = cached(maskers, config, () => secretMasker(valuesToMask(config)));
  const masked = Object.entries(result).map(([name, value]) => {
    if (name === "notes") return [name, result.notes?.map((note) => mask(note, event))];
    return [name, typeof value === "string" && !WORDS_OF_OURS.includes(name) ? mask(value, event) : value];
  });
  return Object.fromEntries(masked);
}

function valuesToMask(config: TenantConfig): string[] {
  return [...secretsOf(config), ...(config.retired?.secrets.map(({ value }) => value) ?? [])];
}
