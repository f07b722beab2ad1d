import type { Hook } from "../../shared/protocol/hook.ts";
import { type Connection, connectionId, readConnection } from "../base/connections.ts";
import { forgetConnection } from "../base/device-control/set-up.ts";
import type { Agent } from "./agent.ts";

const TICK_MS = 5000;

/** What the upkeep needs of the device that it runs in. */
export interface RunningIn {
  isSpoolEmpty(): boolean;
  stop(): void;
}

export interface Upkeep {
  /** Takes the hooks that are switched on for this machine. */
  changed(hooks: readonly Hook[]): void;
  stop(): void;
}

/** Runs in an installed device. It keeps the agents' forwarders in step, and ends a device that nobody needs. */
export function keepUp(agents: readonly Agent[], connection: Connection, device: RunningIn): Upkeep {
  const followers = agents.map((agent) => agent.follow(connection));

  const timer = setInterval(() => {
    const record = readConnection(connectionId(connection));
    const hasLeft = record?.leaving === true && device.isSpoolEmpty();
    if (hasLeft) forgetConnection(record);
    if (hasLeft || record?.token !== connection.token) device.stop();
    else for (const follower of followers) follower.tick();
  }, TICK_MS).unref();

  return {
    changed(hooks) {
      for (const follower of followers) follower.changed(hooks);
    },
    stop: () => clearInterval(timer),
  };
}
