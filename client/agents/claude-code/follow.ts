import { isDeepStrictEqual } from "node:util";
import { planForwarding } from "../../../shared/core/formats/claude-code/forwarding-plan.ts";
import type { ForwardingPlan } from "../../../shared/protocol/claude-code.ts";
import type { Connection } from "../../base/connections.ts";
import type { Follower } from "../agent.ts";
import { applyPlan, fetchPlan } from "./refresh.ts";
import { hasRunningSession, sweepRecords } from "./session-records.ts";

const TICKS_BETWEEN_SWEEPS = 6;

/** Rewrites forwarders as the hooks change, so that a new fail-closed hook closes its gate before the device can die. */
export function follow(connection: Connection): Follower {
  let plan: ForwardingPlan | undefined;
  let isWritten = true;
  let ticks = 0;

  const adopt = (next: ForwardingPlan): void => {
    if (isWritten && isDeepStrictEqual(next, plan)) return;
    plan = next;
    isWritten = applyPlan(connection, plan);
  };

  const tick = async (): Promise<void> => {
    if (++ticks % TICKS_BETWEEN_SWEEPS === 0) sweepRecords();
    // With only an ingest key the device holds no policy, and has to ask.
    if (connection.deviceKey === undefined && hasRunningSession()) {
      adopt(await fetchPlan({ url: connection.url, key: connection.ingestKey }));
    } else if (plan && !isWritten) adopt(plan);
  };

  return {
    changed: (hooks) => adopt(planForwarding(hooks)),
    // Whatever fails is tried again at the next.
    tick: () => void tick().catch(() => {}),
  };
}
