import { resolveHook } from "../../shared/core/formats/hooks.ts";
import type { Env } from "../../shared/platform/objects/env.ts";
import {
  type Courier,
  type LargeParcel,
  type Parcel,
  type Report,
  ROUND_MS,
  type Round,
  SHIFT_MS,
} from "../../shared/platform/objects/outbox.ts";
import { loadTenant } from "../../shared/platform/tenancy/cache.ts";
import { unseal } from "../../shared/platform/tenancy/seal.ts";
import type { TenantView } from "../../shared/platform/tenancy/view.ts";
import type { WakeMessage } from "../../shared/protocol/delivery.ts";
import type { Hook, StoredHook } from "../../shared/protocol/hook.ts";
import { Limiter } from "../../shared/util/limiter.ts";
import { attempt, undeliverable } from "./attempt.ts";
import { freePlace, reservePlace } from "./hold.ts";

/** A round that is handed over as the shift ends may still start. */
const GRACE_MS = 500;
/** An attempt that lasts from one check to the next is a straggler. */
const STRAGGLER_CHECK_MS = 500;
/** Cloudflare allows an invocation 10,000 subrequests, and an attempt may make a few. */
const MAX_SHIFT_ATTEMPTS = 3000;

/** The outbox decides what goes out and when. A courier makes the attempts, with the hook as it is by then. */
export function courierFor({ tenantId, hookId }: WakeMessage, env: Env, ctx: ExecutionContext): Courier {
  const connections = new Limiter(env.OUTBOUND_CONNECTIONS);
  const stragglers = new Map<string, Promise<Report>>();
  const lastStartMs = Date.now() + SHIFT_MS + GRACE_MS;
  let attemptsLeft = MAX_SHIFT_ATTEMPTS;

  function hookOf(tenant: TenantView, sealed: string | undefined): Hook | undefined {
    const stored =
      sealed === undefined
        ? tenant.config.hooks.find(({ id }) => id === hookId)
        : (JSON.parse(unseal(env, tenantId, sealed)) as StoredHook);
    return stored && resolveHook(stored);
  }

  async function makeRoom(parcel: LargeParcel): Promise<boolean> {
    return reservePlace(tenantId, parcel, Date.now());
  }

  async function carry(parcels: Parcel[], sealed: string | undefined): Promise<Round | "disabled"> {
    try {
      return await attemptInTurn(parcels, sealed);
    } finally {
      for (const { id } of parcels) if (!stragglers.has(id)) freePlace(id);
    }
  }

  async function attemptInTurn(parcels: Parcel[], sealed: string | undefined): Promise<Round | "disabled"> {
    const tenant = await loadTenant(env, tenantId, ctx);
    const hook = tenant && hookOf(tenant, sealed);
    if (!tenant || !hook)
      return { reports: parcels.map(() => undeliverable("The hook was deleted.")), straggler: false };
    if (tenant.whyOff(hook)) return "disabled";

    const reports: Report[] = [];
    const endMs = Math.min(Date.now() + ROUND_MS, lastStartMs);
    const { stalled, stop } = watchProgress(() => reports.length);
    try {
      for (const parcel of parcels) {
        if (Date.now() > endMs || attemptsLeft-- <= 0) break;
        const attempted = attempt(parcel, { hook, tenant, env, ctx, connections });
        const report = await Promise.race([attempted, stalled]);
        if (!report) {
          stragglers.set(
            parcel.id,
            attempted.finally(() => freePlace(parcel.id)),
          );
          return { reports, straggler: true };
        }
        reports.push(report);
        if (report.attempt.outcome === "failed") break;
      }
      return { reports, straggler: false };
    } finally {
      stop();
    }
  }

  async function reportOnStraggler(deliveryId: string): Promise<Report> {
    const attempted = stragglers.get(deliveryId);
    stragglers.delete(deliveryId);
    if (!attempted) throw new Error(`This courier is not attempting ${deliveryId}.`);
    return attempted;
  }

  return { makeRoom, carry, reportOnStraggler };
}

/** `stalled` resolves once `progress` has stood still between two checks. One timer serves a whole round. */
function watchProgress(progress: () => number): { stalled: Promise<undefined>; stop(): void } {
  let timer: ReturnType<typeof setInterval>;
  let last = progress();
  const stalled = new Promise<undefined>((resolve) => {
    timer = setInterval(() => {
      if (progress() === last) resolve(undefined);
      last = progress();
    }, STRAGGLER_CHECK_MS);
  });
  return { stalled, stop: () => clearInterval(timer) };
}
