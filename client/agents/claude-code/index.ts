import type { Agent } from "../agent.ts";
import { follow } from "./follow.ts";
import { findLocalSession, localSessionAt } from "./local-sessions.ts";

export const claudeCode: Agent = {
  name: "claude-code",
  findSession: findLocalSession,
  sessionAt: localSessionAt,
  follow,

  async setup() {
    const [installer, { examine }] = await Promise.all([import("./install.ts"), import("./examine.ts")]);
    return { ...installer, examine };
  },
};
