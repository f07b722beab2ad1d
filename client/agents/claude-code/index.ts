import { dirname } from "node:path";
import type { Agent } from "../agent.ts";
import { follow } from "./follow.ts";
import { holdsForwarders } from "./forwarder-entries.ts";
import { callsDevice, installationsOf } from "./installations.ts";
import { findLocalSession, localSessionAt } from "./local-sessions.ts";
import { userSettingsFile } from "./settings.ts";

export const claudeCode: Agent = {
  name: "claude-code",
  program: "claude",
  folder: () => dirname(userSettingsFile()),
  uses: (connection) => installationsOf(connection).some((each) => callsDevice(each) && holdsForwarders(each)),
  findSession: findLocalSession,
  sessionAt: localSessionAt,
  follow,

  async setup() {
    const [installer, { examine }] = await Promise.all([import("./install.ts"), import("./examine.ts")]);
    return { ...installer, examine };
  },
};
