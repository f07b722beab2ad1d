import { isDeepStrictEqual } from "node:util";
import { version } from "../../../package.json";
import { AGENT_TITLES } from "../../../shared/protocol/agent-names.ts";
import { MAX_MACHINE_FAULTS, type MachineReport } from "../../../shared/protocol/coverage.ts";
import type { Hook } from "../../../shared/protocol/hook.ts";
import type { HookRun } from "../../../shared/protocol/trace.ts";
import { logFailure } from "../../../shared/util/log.ts";
import { type AgentOnMachine, agentsOnMachine } from "../../agents/presence.ts";
import type { ConnectionRef } from "../../base/connections.ts";

const FAILURES_IN_A_ROW = 3;
/** An install starts the device first, and connects its agents within this time. */
const SETTLING_MS = 30_000;
const AGENTS_KEPT_MS = { settling: 1000, settled: 30_000 };

interface Guard {
  hook: Hook;
  /** Since it last answered. */
  failures: number;
  cause?: string | undefined;
}

/** What this machine tells its tenant of itself, apart from a pause and its policy. */
export class MachineHealth {
  readonly #startedAtMs = Date.now();
  #guards = new Map<string, Guard>();
  #agents: { list: AgentOnMachine[]; untilMs: number } = { list: [], untilMs: 0 };

  constructor(private readonly connection: ConnectionRef) {}

  /** Takes the hooks that run on this machine. One that was edited starts afresh. */
  watch(hooks: readonly Hook[]): void {
    const guards = hooks
      .filter(({ mode }) => mode === "blocking")
      .map((hook) => {
        const known = this.#guards.get(hook.id);
        return known && isDeepStrictEqual(known.hook, hook) ? known : { hook, failures: 0 };
      });
    this.#guards = new Map(guards.map((guard) => [guard.hook.id, guard]));
  }

  noteRuns(runs: readonly HookRun[]): void {
    for (const { hookId, outcome, cause, skipReason } of runs) {
      const guard = this.#guards.get(hookId);
      if (!guard || cause === "caller_left") continue;
      if (outcome === "failed") Object.assign(guard, { failures: guard.failures + 1, cause });
      else if (outcome === "answered" || skipReason === "rule") guard.failures = 0;
    }
  }

  /** A hook's own message stays out of it, since that may quote an event. */
  report(unapprovedIds: Iterable<string> = []): Omit<MachineReport, "paused"> {
    const isSettled = Date.now() - this.#startedAtMs > SETTLING_MS;
    const agents = this.#findAgents(isSettled);
    const bypassing = isSettled ? agents.filter(({ connected }) => !connected) : [];
    const faults = [...this.#guards.values()]
      .filter(({ failures }) => failures >= FAILURES_IN_A_ROW)
      .map(({ hook, cause }) => `The hook "${hook.name}" keeps failing there: ${cause?.replaceAll("_", " ")}.`);
    const titles = bypassing.map(({ name }) => AGENT_TITLES[name]).join(", ");
    if (titles) faults.unshift(`Not connected, and so not guarded: ${titles}. Run "hookyard install" on it.`);
    const unapproved = [...unapprovedIds].flatMap((id) => this.#guards.get(id)?.hook.name ?? []);
    return {
      hookyardVersion: version,
      agents,
      faults: faults.slice(0, MAX_MACHINE_FAULTS),
      unapproved: unapproved.slice(0, MAX_MACHINE_FAULTS),
    };
  }

  #findAgents(isSettled: boolean): AgentOnMachine[] {
    const nowMs = Date.now();
    if (nowMs < this.#agents.untilMs) return this.#agents.list;
    this.#agents.untilMs = nowMs + (isSettled ? AGENTS_KEPT_MS.settled : AGENTS_KEPT_MS.settling);
    try {
      this.#agents.list = agentsOnMachine(this.connection);
    } catch (error) {
      logFailure("device.agents_unread", {}, error);
    }
    return this.#agents.list;
  }
}
