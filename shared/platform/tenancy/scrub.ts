import { type Scrub, scrubberOf, secretMasker } from "../../core/privacy/scrub.ts";
import type { TenantConfig } from "../../protocol/config.ts";
import { cached } from "../../util/cached.ts";
import { secretsOf } from "./secrets.ts";

const scrubbers = new WeakMap<TenantConfig, Scrub>();
const maskers = new WeakMap<TenantConfig, (text: string) => string>();

/** Masks this tenant's secrets too. Receivers do echo the headers that they were sent. */
export function scrubberFor(config: TenantConfig): Scrub {
  return cached(scrubbers, config, () => scrubberOf(valuesToMask(config)));
}

export function secretMaskerFor(config: TenantConfig): (text: string) => string {
  return cached(maskers, config, () => secretMasker(valuesToMask(config)));
}

function valuesToMask(config: TenantConfig): string[] {
  return [...secretsOf(config), ...(config.retired?.secrets.map(({ value }) => value) ?? [])];
}
