import type { AgentName } from "../../protocol/agent.ts";
import type { TenantConfig } from "../../protocol/config.ts";
import type { CallAnswer, DeviceCall } from "../../protocol/device-call.ts";
import type { Finding } from "../../protocol/errors.ts";
import type { HandlerOf, HandlerType } from "../../protocol/handler.ts";
import type { Hook, HookDefinition } from "../../protocol/hook.ts";
import type { ModelSlotsApi } from "../../protocol/model-slots.ts";
import { skipped } from "../../protocol/outcome.ts";
import type { SessionRef } from "../../protocol/session.ts";
import type { TraceContext } from "../../protocol/trace-context.ts";
import type { Clock } from "../../util/clock.ts";
import type { Limiter } from "../../util/limiter.ts";
import type { HandlerResult, HookCall } from "../engine/call.ts";
import type { Screen } from "../engine/plan.ts";
import type { EventRow } from "../formats/format.ts";
import type { Network } from "../network/saved-urls.ts";
import type { Scrub } from "../privacy/scrub.ts";
import type { Sandbox } from "../sandbox/sandbox.ts";

/** All that handlers need from whatever runs them. */
export interface HandlerPorts {
  clock: Clock;
  /** CIDR ranges, separated by commas, that hooks may reach besides public addresses. */
  allowNetwork?: string | undefined;
  /** For URLs that were saved through a reverse proxy, where those may reach less. */
  proxiedNetwork?: Network | undefined;
  /** The outbound connections. Hold one until the response's headers have come. */
  connections: Limiter;
  /** Keeps work alive that goes on after the answer. */
  waitUntil(work: Promise<unknown>): void;
  scrub: Scrub;

  devices: {
    call(device: string, call: DeviceCall): Promise<CallAnswer>;
    cancel(device: string, callId: string): Promise<void>;
    /** Whether the owner of the sender's device lets agent hooks read the project. */
    offersProjectTools(): Promise<boolean>;
  };
  /** The session's slots for model hooks. The calls on one result arrive in order. */
  modelSlots(): ModelSlotsApi;

  // These libraries come to 3 MB. As ports they are loaded on first use, and only by a program that runs such hooks.
  loadModelClient(): Promise<typeof import("./sdk/model-client.ts")>;
  loadMcpClient(): Promise<typeof import("./sdk/mcp-client.ts")>;
  /** The one sandbox of the process or isolate, for `code` hooks. It too is loaded on first use. */
  loadSandbox(): Promise<Sandbox>;
}

export type HandlerConfig = Pick<
  TenantConfig,
  "settings" | "sources" | "secrets" | "mcpServers" | "model" | "savedThroughProxy"
>;

/** What the calls of one event, or of one delivery, have in common. */
export interface HandlerContext extends HandlerPorts, TraceContext {
  config: HandlerConfig;
  session: SessionRef;
  agent: AgentName;
  row: EventRow;
  traceId: string;
  /** Set for a non-blocking hook. The id stays the same over every attempt. In a batch, all else is of its first event. */
  delivery?: {
    id: string;
    isBatch?: boolean;
    sequence: number;
    acceptedAtMs: number;
    headers?: Record<string, string>;
  };
}

/** It reports trouble as a `Failure`, and stops its work when the call aborts. */
export type RunHandler<T extends HandlerType> = (call: HookCall<T>, context: HandlerContext) => Promise<HandlerResult>;

/** All that a handler needs to judge an event that is not happening. */
export interface ReplayPorts extends Pick<HandlerPorts, "loadSandbox"> {
  tenantId: string;
  /** Reports work that does not follow from the event's size, in the fuel of code. */
  spend(fuel: number): void;
}

export interface ReplayContext extends ReplayPorts, Pick<HandlerContext, "agent" | "row"> {
  receivedAtMs: number;
  /** Whether secrets in the event have been replaced by a trace's mask. */
  isMasked: boolean;
}

/** What `replay` gives if the verdict could depend on what a mask hides. */
export const MASKED = skipped("not_judged", "A secret was masked where the hook looks.");

/** Where a hook runs. `judge` is whichever side judges the event: it needs neither a machine nor the tenant's secrets. */
export type Place = "gateway" | "device" | "judge";

export type PlacedHook<T extends HandlerType = HandlerType> = Pick<Hook, "origin" | "device"> & {
  handler: HandlerOf<T>;
};

/** One handler type. */
export interface HandlerKind<T extends HandlerType> {
  /** Where its hooks can run. The first is where they do, unless `pickPlace` says otherwise. */
  places: readonly [Place, ...Place[]];
  pickPlace?(hook: PlacedHook<T>, allowNetwork: string | undefined): Place;
  /** Its hooks have `onFailure: "block"` by default, wherever a failure can block. */
  failsClosed?: true;
  /** Its calls need `facts`. A handler with a `screen` says so there. */
  wantsFacts?: true;
  /** What is wrong with a hook of this type whose fields have the right types. */
  check?(hook: HookDefinition & { handler: HandlerOf<T> }, row: EventRow): Finding[];
  /** For a handler that can tell at once that it has nothing to say. Expects one that passed `check`. */
  screen?(handler: HandlerOf<T>, row: EventRow): Screen;
  /** What looks like a mistake in a handler that is valid. */
  warn?(handler: HandlerOf<T>): string[];
  run: RunHandler<T>;
  /** For a handler that calls nothing: `run`, as a backtest uses it. */
  replay?(call: HookCall<T>, context: ReplayContext): Promise<HandlerResult>;
}
