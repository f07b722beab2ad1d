import type { Agent } from "../agent.ts";
import { findLocalSession, localSessionAt } from "./local-sessions.ts";
import { sweepRecords } from "./session-records.ts";

const SWEEP_EVERY_MS = 30_000;

export const claudeCode: Agent = {
  name: "claude-code",
  findSession: findLocalSession,
  sessionAt: localSessionAt,

  async watchHooks() {
    const watch = new (await import("./hook-watch.ts")).HookWatch();
    const sweep = setInterval(sweepRecords, SWEEP_EVERY_MS).unref();
    return {
      check: () => watch.check(),
      stop() {
        clearInterval(sweep);
        watch.stop();
      },
    };
  },

  async setup() {
    const [installer, { examine }] = await Promise.all([import("./install.ts"), import("./examine.ts")]);
    return { ...installer, examine };
  },
};
