import { isDeepStrictEqual } from "node:util";
import type { ForwardingPlan } from "../../../shared/protocol/claude-code.ts";
import type { Connection } from "../../base/connections.ts";
import { doorUrl } from "../../base/front-door.ts";
import type { Profile } from "../../base/profile.ts";
import { holdsForwarders } from "./forwarder-entries.ts";
import { callsDevice, type Installation, installationsOf } from "./installations.ts";
import { writeForwarders } from "./settings-edit.ts";

/** Where the forwarders of a connection send their events, and with what. */
export function targetOf(connection: Connection): Profile {
  return { url: doorUrl(connection), key: connection.token };
}

/** Gives the forwarders of a device its port and token, and this plan. Returns whether they all have them now. */
export function applyPlan(connection: Connection, plan?: ForwardingPlan): boolean {
  const changes = { ...targetOf(connection), ...(plan && { plan }) };
  return updateAll(installationsOf(connection).filter(callsDevice), changes);
}

/** A file that cannot be written must not hold up the others. Returns whether none failed. */
export function updateAll(installations: readonly Installation[], changes: Partial<Installation>): boolean {
  const stale = installations.filter((each) => !isDeepStrictEqual(each, { ...each, ...changes }));
  return stale.filter((each) => !tryWriting({ ...each, ...changes })).length === 0;
}

function tryWriting(installation: Installation): boolean {
  try {
    if (holdsForwarders(installation)) writeForwarders(installation);
    return true;
  } catch {
    return false;
  }
}
