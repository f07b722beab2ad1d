import { isDeepStrictEqual } from "node:util";
import type { ForwardingPlan } from "../../../shared/protocol/claude-code.ts";
import { Api } from "../../base/api.ts";
import type { Profile } from "../../base/profile.ts";
import { holdsForwarders } from "./forwarder-entries.ts";
import { type Installation, localInstallations } from "./installations.ts";
import { writeForwarders } from "./settings-edit.ts";

const PLAN_TIMEOUT_MS = 5000;

export function fetchPlan(gateway: Profile): Promise<ForwardingPlan> {
  return new Api(gateway).get("/v1/claude-code/forwarders", { timeoutMs: PLAN_TIMEOUT_MS });
}

/** Rewrites the stale forwarders that send with this key. Returns whether there were some, and none are left. */
export function applyPlan(plan: ForwardingPlan, key: string): boolean {
  const stale = localInstallations()
    .filter((installation) => installation.key === key && !isDeepStrictEqual(installation.plan, plan))
    .filter(holdsForwarders);
  const written = stale.filter((installation) => tryWriting({ ...installation, plan }));
  return stale.length > 0 && written.length === stale.length;
}

/** A file that cannot be written must not hold up the others. The gateway goes on calling its forwarders stale. */
function tryWriting(installation: Installation): boolean {
  try {
    writeForwarders(installation);
    return true;
  } catch {
    return false;
  }
}

/**
 * Brings this machine's forwarders up to date with the hooks. It never fails: the next session tries again, and tells
 * its user what is wrong.
 */
export async function refreshForwarders(): Promise<void> {
  const byKey = new Map(localInstallations().map((installation) => [installation.key, installation]));
  await Promise.allSettled(
    [...byKey.values()].map(async (gateway) => applyPlan(await fetchPlan(gateway), gateway.key)),
  );
}
