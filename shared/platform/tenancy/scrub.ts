import { type Scrub, scrubberOf } from "../../core/privacy/scrub.ts";
import type { TenantConfig } from "../../protocol/config.ts";
import { cached } from "../../util/cached.ts";
import { secretsOf } from "./secrets.ts";

const scrubbers = new WeakMap<TenantConfig, Scrub>();

/** Masks this tenant's secrets too. Receivers do echo the headers that they were sent. */
export function scrubberFor(config: TenantConfig): Scrub {
  return cached(scrubbers, config, () => {
    const retired = config.retired?.secrets.map(({ value }) => value) ?? [];
    return scrubberOf([...secretsOf(config), ...retired]);
  });
}
