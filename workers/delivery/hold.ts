import type { LargeParcel } from "../../shared/platform/objects/outbox.ts";
import { MAX_BODY_BYTES } from "../../shared/protocol/limits.ts";

/** Of 128 MB. A parcel stays in memory until its receiver has answered, and is copied as it arrives. */
const ISOLATE_BYTES = 6 * MAX_BODY_BYTES;
/** Leaves another tenant room for the largest parcel. */
const TENANT_BYTES = ISOLATE_BYTES - MAX_BODY_BYTES;
/** Hooks whose receivers are failing get no more, so that they hold up only each other. */
const FAILING_BYTES = ISOLATE_BYTES / 2;
/** An invocation can be ended without running its `finally`, and none lasts longer than this. */
const EXPIRY_MS = 30_000;

/** The large parcels of all this isolate's couriers, by delivery. */
const hold = new Map<string, { tenantId: string; bytes: number; expiresAtMs: number }>();

/** Keeps a place for the parcel, if there is room. */
export function reservePlace(tenantId: string, { id, bytes, isFailing }: LargeParcel, nowMs: number): boolean {
  let isolateBytes = bytes;
  let tenantBytes = bytes;
  for (const [otherId, other] of hold) {
    if (otherId === id || other.expiresAtMs < nowMs) hold.delete(otherId);
    else {
      isolateBytes += other.bytes;
      if (other.tenantId === tenantId) tenantBytes += other.bytes;
    }
  }

  const fits = isolateBytes <= (isFailing ? FAILING_BYTES : ISOLATE_BYTES) && tenantBytes <= TENANT_BYTES;
  if (fits) hold.set(id, { tenantId, bytes, expiresAtMs: nowMs + EXPIRY_MS });
  return fits;
}

export function freePlace(deliveryId: string): void {
  hold.delete(deliveryId);
}
