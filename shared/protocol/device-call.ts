import type { CallFrame, CallResult } from "./device-frames.ts";
import type { Hook } from "./hook.ts";

/** A call on its way to the device that holds a lease. */
export interface DeviceCall extends Omit<CallFrame, "type"> {
  /** How long the caller will wait, for a reconnect and for the answer together. */
  waitMs: number;
  /** Where a command's result goes if it comes after the call has returned. */
  report?: ReportAddress | undefined;
}

export type CallAnswer = CallResult | { kind: "started" };

export interface ReportAddress {
  /** Set if the session's next turn should get the output. */
  asyncHook?: Hook | undefined;
  deliveryId?: string | undefined;
  /** Set for a `once` hook, which the session gets back unless the command succeeds. */
  onceHookId?: string | undefined;
}
