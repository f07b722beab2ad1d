import type { TenantConfig } from "../../protocol/config.ts";
import { EVERY_EVENT } from "../../protocol/feed.ts";
import type { Hook, StoredHook } from "../../protocol/hook.ts";
import { type Skip, skipped } from "../../protocol/outcome.ts";
import { cached } from "../../util/cached.ts";
import { type CompiledHook, compileHook, Plan, withScreen } from "../engine/plan.ts";
import { isOnEvent, rowsOf } from "../formats/events.ts";
import type { EventRow } from "../formats/format.ts";
import { FORMATS } from "../formats/index.ts";
import { kindOf } from "../handlers/index.ts";
import { preprocessorHook } from "../inbound/preprocessor.ts";
import { resolveHookOn } from "./hooks.ts";

/** The parts of a configuration that say which hooks run. They need no secret and no key. */
export type PolicyConfig = Pick<TenantConfig, "settings" | "hooks" | "inbound"> & {
  sources: Pick<TenantConfig["sources"][number], "id" | "disableAllHooks">[];
};

/** The hooks that a sender's own device registered. Pass the same array again to reuse what was built for it. */
type DeviceHooks = readonly StoredHook[];

const NO_HOOKS: DeviceHooks = [];

/** One version of a tenant's hooks. Whatever is derived from it is computed once, on first use. */
export class Policy<Config extends PolicyConfig = PolicyConfig> {
  readonly #compiled = new WeakMap<StoredHook, Map<EventRow, CompiledHook>>();
  readonly #plans = new WeakMap<DeviceHooks, Map<EventRow, Plan>>();
  readonly #active = new WeakMap<DeviceHooks, readonly Hook[]>();

  constructor(readonly config: Config) {}

  /** The tenant's hooks on an event, then those of the sender's device. */
  planFor(row: EventRow, deviceHooks: DeviceHooks = NO_HOOKS): Plan {
    const plans = cached(this.#plans, cacheKey(deviceHooks), () => new Map());
    return cached(plans, row, () => {
      const all = [preprocessorHook(this.config) ?? [], this.config.hooks, deviceHooks].flat();
      const hooks = all.filter((hook) => isOnEvent(hook, row)).map((hook) => this.#compile(hook, row));
      return new Plan(FORMATS[row.dialect], row, hooks);
    });
  }

  /**
   * The hooks that are switched on for one sender, once for each event that they name. A feed on "*" names none: it
   * takes what agents send anyway, and must not make them send events that cost their users time.
   */
  activeHooks(deviceHooks: DeviceHooks = NO_HOOKS): readonly Hook[] {
    return cached(this.#active, cacheKey(deviceHooks), () =>
      [...this.config.hooks, ...deviceHooks]
        .filter((hook) => !this.whyOff(hook) && hook.event !== EVERY_EVENT)
        .flatMap((hook) => rowsOf(hook).map((row) => resolveHookOn(hook, row))),
    );
  }

  /** Why a hook is skipped whatever an event holds, if it is. */
  whyOff({ enabled, origin }: Pick<StoredHook, "origin" | "enabled">): Skip | undefined {
    if (this.config.settings.disableAllHooks) return skipped("all_disabled", "The tenant has set disableAllHooks.");
    if (enabled === false) return skipped("disabled", "The hook is switched off.");

    const source = origin.kind === "import" ? this.config.sources.find(({ id }) => id === origin.source) : undefined;
    return source?.disableAllHooks
      ? skipped("all_disabled", `The source "${source.id}" has disableAllHooks.`)
      : undefined;
  }

  #compile(stored: StoredHook, row: EventRow): CompiledHook {
    const byRow = cached(this.#compiled, stored, () => new Map());
    return cached(byRow, row, () => {
      const compiled = compileHook(resolveHookOn(stored, row), FORMATS[row.dialect], row, this.whyOff(stored));
      const kind = kindOf(stored);
      const screen = kind.screen?.(stored.handler, row);
      if (screen) return withScreen(compiled, screen);
      return kind.wantsFacts ? { ...compiled, wantsFacts: true } : compiled;
    });
  }
}

/** Most senders have no hooks of their own, and all of those share one set of plans. */
function cacheKey(deviceHooks: DeviceHooks): DeviceHooks {
  return deviceHooks.length === 0 ? NO_HOOKS : deviceHooks;
}
