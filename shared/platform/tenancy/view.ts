import { type CompiledHook, compileHook, Plan } from "../../core/engine/plan.ts";
import type { EventRow } from "../../core/formats/dialect.ts";
import { resolveHook, rowOf } from "../../core/formats/hooks.ts";
import { DIALECTS } from "../../core/formats/index.ts";
import { preprocessorHook } from "../../core/inbound/preprocessor.ts";
import type { Scrub } from "../../core/privacy/scrub.ts";
import type { TenantConfig } from "../../protocol/config.ts";
import type { Hook, StoredHook } from "../../protocol/hook.ts";
import { type Skip, skipped } from "../../protocol/outcome.ts";
import { cached } from "../../util/cached.ts";
import type { Snapshot } from "../objects/tenant.ts";

import { scrubberFor } from "./scrub.ts";

const NO_HOOKS: readonly StoredHook[] = [];

/** One revision of a tenant's configuration, with everything that is derived from it computed once, on first use. */
export class TenantView {
  readonly id: string;
  readonly config: TenantConfig;

  readonly #compiled = new WeakMap<StoredHook, CompiledHook>();
  readonly #plans = new WeakMap<readonly StoredHook[], Map<EventRow, Plan>>();

  constructor(readonly snapshot: Snapshot) {
    this.config = snapshot.config;
    this.id = snapshot.config.tenant.id;
  }

  get scrub(): Scrub {
    return scrubberFor(this.config);
  }

  /** The tenant's hooks on an event, then the sender's device's. Pass the same array again to reuse the plan. */
  planFor(row: EventRow, deviceHooks: readonly StoredHook[] = NO_HOOKS): Plan {
    const plans = cached(this.#plans, deviceHooks.length === 0 ? NO_HOOKS : deviceHooks, () => new Map());
    return cached(plans, row, () => {
      const all = [preprocessorHook(this.config) ?? [], this.config.hooks, deviceHooks].flat();
      const hooks = all.filter((hook) => rowOf(hook) === row).map((hook) => this.#compile(hook, row));
      return new Plan(DIALECTS[row.dialect], row, hooks);
    });
  }

  /** Why a hook is skipped whatever an event holds, if it is. */
  whyOff({ enabled, origin }: Pick<Hook, "origin"> & Pick<StoredHook, "enabled">): Skip | undefined {
    if (this.config.settings.disableAllHooks) return skipped("all_disabled", "The tenant has set disableAllHooks.");
    if (enabled === false) return skipped("disabled", "The hook is switched off.");

    const source = origin.kind === "import" ? this.config.sources.find(({ id }) => id === origin.source) : undefined;
    return source?.disableAllHooks
      ? skipped("all_disabled", `The source "${source.id}" has disableAllHooks.`)
      : undefined;
  }

  #compile(stored: StoredHook, row: EventRow): CompiledHook {
    return cached(this.#compiled, stored, () =>
      compileHook(resolveHook(stored), DIALECTS[row.dialect], row, this.whyOff(stored)),
    );
  }
}
