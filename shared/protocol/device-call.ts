import type { CallFrame, CallResult } from "./device-frames.ts";
import type { HandlerOf } from "./handler.ts";
import type { Hook } from "./hook.ts";

/** A call on its way to the device that holds a lease. */
export interface DeviceCall extends Omit<CallFrame, "type"> {
  /** How long the caller will wait, for a reconnect and for the answer together. */
  waitMs: number;
  /** Where a command's result goes if it comes after the call has returned. */
  report?: ReportAddress | undefined;
  /** For a tenant's hook, so that the version which the device approved can be found. */
  hookId?: string | undefined;
  /** Set when a call is made again, with the headers that `needsHeadersOf` asked for. */
  hasApprovedHeaders?: boolean | undefined;
}

/** `needsHeadersOf`: nothing was sent, since the approved version has other headers, whose secrets the caller holds. */
export type CallAnswer = (CallResult | { kind: "started" }) & { needsHeadersOf?: HandlerOf<"http"> };

export interface ReportAddress {
  /** Set if the session's next turn should get the output. */
  asyncHook?: Hook | undefined;
  deliveryId?: string | undefined;
  /** Set for a `once` hook, which the session gets back unless the command succeeds. */
  onceHookId?: string | undefined;
}
