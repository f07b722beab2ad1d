import * as z from "zod";
import { HEALTH_STATES } from "./health-labels.ts";

const HealthStateSchema = z.enum(HEALTH_STATES);

/** Something of the tenant's that a hook uses. */
export const NeedSchema = z
  .string()
  .regex(/^(?:model|(?:secret|mcp_server):.+)$/, 'Use "model", "secret:NAME" or "mcp_server:NAME"');
export type Need = "model" | `secret:${string}` | `mcp_server:${string}`;

const HealthProblemSchema = z.object({
  state: HealthStateSchema.exclude(["ok"]),
  message: z.string().describe("What is wrong, and how to mend it."),
  need: NeedSchema.optional().describe("What is missing."),
  traceId: z.string().optional().describe("The event on which it last failed."),
});
export type HealthProblem = z.infer<typeof HealthProblemSchema>;

export const HealthSchema = z.object({ state: HealthStateSchema, problems: z.array(HealthProblemSchema) });
export type Health = z.infer<typeof HealthSchema>;

/** What an agent's key may learn of a hook that has a problem. */
export const HookHealthSchema = z.object({ id: z.string(), name: z.string(), event: z.string(), health: HealthSchema });

/** The devices that hold a lease and have not approved a hook as it is now. */
export interface Unapproved {
  devices: number;
  /** Those of them that run a version that they approved earlier. */
  runningEarlier: number;
  example: string;
  /** False if there may be more. */
  isComplete: boolean;
}

/** What is known of one hook. Each member is the cause of one state. */
export interface HealthFacts {
  isDeleted?: boolean;
  /** Why it is off. */
  off?: string | undefined;
  missing?: readonly Need[] | undefined;
  paused?: { reason: "gone" | "manual" } | undefined;
  unapproved?: Unapproved | undefined;
  failingFeed?: { pending: number; dead: number } | undefined;
  /** The trace of its last run, if that failed. */
  failedTrace?: string | undefined;
  /** Some of the others could not be read. */
  isIncomplete?: boolean;
}

export function healthOf(facts: HealthFacts): Health {
  const problems = problemsOf(facts);
  return { state: HEALTH_STATES.find((state) => problems.some((one) => one.state === state)) ?? "ok", problems };
}

function problemsOf(facts: HealthFacts): HealthProblem[] {
  const { isDeleted, off, missing = [], paused, unapproved, failingFeed, failedTrace, isIncomplete } = facts;
  const problems: HealthProblem[] = [];
  const add = (state: HealthProblem["state"], message: string, more?: Partial<HealthProblem>): void =>
    void problems.push({ state, message, ...more });

  if (isDeleted) add("deleted", "The hook was deleted. A rollback brings it back.");
  if (off) add("off", `It does not run. ${off}`);
  for (const need of missing) add("missing", missingMessage(need), { need });
  if (paused) {
    const why = paused.reason === "gone" ? "Its receiver answered 410. " : "";
    add("paused", `${why}Its events are kept, and not sent until it is resumed.`);
  }
  if (unapproved) add("unapproved", unapprovedMessage(unapproved));
  // A hook that is off fails no longer.
  if (failingFeed && !off)
    add("failing", `Its deliveries are failing: ${failingFeed.pending} pending, ${failingFeed.dead} dead.`);
  if (failedTrace && !off) add("failing", "Its last run failed.", { traceId: failedTrace });
  if (isIncomplete) add("unknown", "Hookyard's storage did not say how this hook is doing.");
  return problems;
}

function unapprovedMessage({ devices, runningEarlier, example, isComplete }: Unapproved): string {
  const others = devices - 1;
  const more = `${isComplete ? "" : "at least "}${others} other device${others === 1 ? "" : "s"}`;
  const effect =
    runningEarlier === 0
      ? "it does not run there"
      : `an earlier version runs ${runningEarlier === devices ? "there" : `on ${runningEarlier}, and none on the rest`}`;
  return `It awaits approval on ${example}${others > 0 ? ` and ${more}` : ""}, so ${effect}. A device's owner approves it with "hookyard device trust".`;
}

export function missingMessage(need: Need): string {
  const name = need.slice(need.indexOf(":") + 1);
  if (need === "model") return "No model is set up. Give Hookyard an API key with PUT /v1/model.";
  if (need.startsWith("mcp_server:")) return `There is no MCP server "${name}". Add it: PUT /v1/mcp-servers/${name}`;
  return `The secret ${name} is not set, and a session's variables do not reach the gateway. Run: hookyard secrets set ${name}`;
}
