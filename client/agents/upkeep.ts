import { isDeepStrictEqual } from "node:util";
import { planForwarding } from "../../shared/core/formats/claude-code/forwarding-plan.ts";
import type { ForwardingPlan } from "../../shared/protocol/claude-code.ts";
import type { Hook } from "../../shared/protocol/hook.ts";
import { type Connection, connectionId, readConnection } from "../base/connections.ts";
import { endJob, isAbandoned } from "../base/device-control/job.ts";
import { forgetConnection } from "../base/device-control/set-up.ts";
import type { Agent } from "./agent.ts";
import { fetchPlan } from "./plan.ts";
import { hasRunningSession, sweepRecords } from "./session-records.ts";

const TICK_MS = 5000;
const TICKS_BETWEEN_SWEEPS = 6;

/** What the upkeep needs of the device that it runs in. */
export interface RunningIn {
  isSpoolEmpty(): boolean;
  stop(): void;
}

export interface Upkeep {
  /** Takes the hooks that are switched on for this machine. A device that only relays never learns them. */
  changed(hooks: readonly Hook[]): void;
  stop(): void;
}

/**
 * Runs in an installed device. It rewrites the agents' forwarders as the hooks change, so that a new fail-closed hook
 * closes its gate before the device can die. It also ends a device that nobody needs.
 */
export function keepUp(agents: readonly Agent[], connection: Connection, device: RunningIn): Upkeep {
  const plans = new Map<Agent, { plan: ForwardingPlan; isWritten: boolean }>();
  let ticks = 0;

  const adopt = (agent: Agent, plan: ForwardingPlan): void => {
    if (isDeepStrictEqual(plans.get(agent), { plan, isWritten: true })) return;
    plans.set(agent, { plan, isWritten: agent.applyPlan(connection, plan) });
  };

  const tick = async (): Promise<void> => {
    if (await isAbandoned(connection, device.isSpoolEmpty())) return endJob(connection).then(device.stop);
    if (++ticks % TICKS_BETWEEN_SWEEPS === 0) sweepRecords();
    for (const [agent, { plan }] of plans) adopt(agent, plan);
    // With only an ingest key the device holds no policy, and has to ask.
    if (connection.deviceKey !== undefined || !hasRunningSession()) return;
    for (const agent of agents.filter((each) => each.uses(connection))) {
      adopt(agent, await fetchPlan({ url: connection.url, key: connection.ingestKey }, agent.name));
    }
  };

  const timer = setInterval(() => {
    const record = readConnection(connectionId(connection));
    const hasLeft = record?.leaving === true && device.isSpoolEmpty();
    if (hasLeft) forgetConnection(record);
    if (hasLeft || record?.token !== connection.token) device.stop();
    // Whatever fails is tried again at the next tick.
    else tick().catch(() => {});
  }, TICK_MS).unref();

  return {
    changed(hooks) {
      for (const agent of agents) adopt(agent, planForwarding(hooks, agent.name));
    },
    stop: () => clearInterval(timer),
  };
}
