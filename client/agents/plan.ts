import * as z from "zod/mini";
import type { CodingAgent } from "../../shared/protocol/agent.ts";
import type { ForwardingPlan } from "../../shared/protocol/claude-code.ts";
import { Api } from "../base/api.ts";
import type { Profile } from "../base/profile.ts";
import type { Problem } from "./findings.ts";

// A forwarding plan says how long each event may take, and which gates are closed. It names events as hooks do, in
// Claude Code's format, whichever agent it is for.

const PLAN_TIMEOUT_MS = 5000;

export const PAUSED_NOTICE = 'Hookyard is paused. Run "hookyard resume" to turn its hooks back on.';
export const PAUSED: Problem = { what: "Forwarding is paused.", fix: "Run: hookyard resume" };

/** The protocol's own schema would load all of zod into the forwarder, which every session waits for. */
export const StoredPlanSchema: z.ZodMiniType<ForwardingPlan> = z.looseObject({
  digest: z.string(),
  events: z.array(z.looseObject({ event: z.string(), timeoutSeconds: z.number(), closed: z.boolean() })),
  wakes: z.boolean(),
  unreachable: z.array(z.looseObject({ name: z.string(), event: z.string() })),
});

export function fetchPlan(gateway: Profile, agent: CodingAgent): Promise<ForwardingPlan> {
  return new Api(gateway).get("/v1/claude-code/forwarders", { query: { agent }, timeoutMs: PLAN_TIMEOUT_MS });
}

export function outageLine(title: string, closedGates: readonly string[], cause: string): string {
  if (closedGates.length === 0) return `No hook fails closed, so ${title} carries on if ${cause}.`;
  return `If ${cause}, ${closedGates.join(", ")} will be blocked, until you run "hookyard pause".`;
}
