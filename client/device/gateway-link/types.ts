import type { HandlerResult, HookCall } from "../../../shared/core/engine/call.ts";
import type { AcceptedEvent, Arrival } from "../../../shared/core/pipeline/event.ts";
import type { Stored } from "../../../shared/core/pipeline/ports.ts";
import type { MachineReport } from "../../../shared/protocol/coverage.ts";
import type { DevicePolicy, HookHeaders, HookRequest, PolicyStanding } from "../../../shared/protocol/device-link.ts";
import type { JsonDocument } from "../../../shared/protocol/document.ts";
import type { Hook } from "../../../shared/protocol/hook.ts";
import type { StoredMessage } from "../../../shared/protocol/inbound.ts";
import type { VerdictNote } from "../../../shared/protocol/spool.ts";
import type { Roster, TraceRecord } from "../../../shared/protocol/trace.ts";

export interface LinkOptions {
  url: string;
  ingestKey: string;
  /** Without it the link can only relay: it holds no policy, and its spool stays on the disk. */
  deviceKey?: string | undefined;
  /** This tenant's own folder, for the policy and the spool. One process uses it at a time. */
  directory: string;
  /** Past this the spool counts a gap. The default is 1 GB. */
  maxSpoolBytes?: number | undefined;
  /** After `policy` or `state` has changed. The gateway learns that a policy is in force once this has returned. */
  changed?(): void;
  /** Where a policy may take longer than that, or be refused in part, the gateway is told what this says. */
  enforcement?(): Enforcement | undefined;
  /** Asked every few seconds. The tenant hears of each change in it. */
  report?(): Omit<MachineReport, "paused">;
  /** For trouble that the machine's owner should read of. */
  warn(message: string): void;
}

export interface Enforcement {
  readonly standing: PolicyStanding;
  /** Settles when the latest policy is wholly in force, or has been refused. */
  readonly settled: Promise<void>;
}

/** In `down` and `stalled`, whatever needs the gateway fails at once. In every state the last policy stays. */
export type LinkState = "connecting" | "connected" | "down" | "stalled" | "revoked";

export type HeldPolicy = { kind: "held"; policy: DevicePolicy } | { kind: "missing" } | { kind: "corrupt" };

export type LinkEvent = Pick<AcceptedEvent, "source" | "headers" | "traceId" | "receivedAtMs" | "session"> &
  Pick<HookRequest, "links">;

/** The gateway's response to a relayed event, to be passed on as it is. */
export interface RelayedAnswer {
  status: number;
  headers: Record<string, string>;
  body: Uint8Array;
}

/** Whatever is appended survives the process's death once the call has returned, and a power cut a second later. */
export interface Spool {
  /** `JudgePorts.storeDeliveries`. If there is no room, it counts a gap and returns a refusal. */
  appendDeliveries(event: LinkEvent, hooks: readonly Hook[], payload: JsonDocument, verdict?: VerdictNote): Stored;
  /** The gateway masks the tenant's secrets in it, and fills in the sender and who judged. It never throws. */
  appendTrace(trace: TraceRecord, roster: Roster): void;
  /** Reports an event that a feed should have had, and that could not be read or relayed. */
  noteGap(reason: string): void;
  /** What the gateway has yet to acknowledge. `gaps` counts events. */
  backlog(): { bytes: number; gaps: number };
  /** Sends all that it holds. Resolves to whether the gateway has it. */
  drain(timeoutMs: number): Promise<boolean>;
}

/** All that a device needs of its gateway, for one tenant. */
export interface GatewayLink {
  /** The same object until the policy changes. */
  readonly policy: HeldPolicy;
  readonly state: LinkState;
  readonly spool: Spool;
  /** Resolves when the first attempt to fetch the policy has ended, whichever way. */
  readonly firstAttempt: Promise<void>;

  /** Has the gateway run any blocking or shadow hook of the policy. It never rejects. */
  runHook(call: HookCall, event: LinkEvent): Promise<HandlerResult>;
  /** The headers of a tenant's http hook on this machine, with its signature and secrets. It never rejects. */
  hookHeaders(call: HookCall<"http">, event: LinkEvent, approvedDigest?: string): Promise<HookHeaders>;
  /** `JudgePorts.storeMessage`. */
  storeMessage(message: StoredMessage, event: LinkEvent & Pick<Arrival, "answerByMs">): Promise<string | undefined>;
  /** Has the gateway judge an event. Throws a `GatewayError` if no answer of the gateway's came. */
  relay(event: Arrival, body: Uint8Array, signal?: AbortSignal): Promise<RelayedAnswer>;

  /** Tells the tenant whether the machine's owner has paused it, now or when the gateway is next in reach. */
  reportPause(isPaused: boolean): void;
  /** Syncs the spool, and ends every connection and timer. */
  close(): void;
}
