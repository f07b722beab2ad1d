import type { HandlerPorts } from "../../../shared/core/handlers/handler.ts";
import type { CallAnswer, DeviceCall } from "../../../shared/protocol/device-call.ts";
import type { CallResult, DeviceFrame, GatewayFrame } from "../../../shared/protocol/device-frames.ts";
import { type Failure, failed } from "../../../shared/protocol/outcome.ts";

interface Pending {
  call: DeviceCall;
  answer(answer: CallAnswer): void;
  isInBackground: boolean;
}

/** Hears how a command ended after its call was answered as started. */
export type BackgroundEnd = (call: DeviceCall, result: CallResult) => void;

/** Calls hooks on this machine with the frames of the lease, so that they run just as they do for a gateway. */
export class Caller {
  readonly #pending = new Map<string, Pending>();

  constructor(
    private readonly send: (frame: GatewayFrame) => void,
    private readonly ended: BackgroundEnd,
  ) {}

  call(call: DeviceCall): Promise<CallAnswer> {
    return new Promise((answer) => {
      const { report: _report, waitMs: _waitMs, ...frame } = call;
      // The payload may be large, and a background command may run for hours.
      this.#pending.set(call.callId, { call: { ...call, payload: "" }, answer, isInBackground: false });
      this.send({ type: "hook_callback", ...frame });
    });
  }

  cancel(callId: string): void {
    if (this.#pending.get(callId)?.isInBackground !== false) return;
    this.send({ type: "hook_cancel", callId });
    this.#end(callId, failed("caller_left", "Nobody waits for the answer any longer."));
  }

  /** This caller, in the form of the port through which handlers reach a device. */
  asDevices(): HandlerPorts["devices"] {
    return {
      call: (_device, call) => this.call(call),
      cancel: async (_device, callId) => this.cancel(callId),
      offersProjectTools: async () => false,
    };
  }

  receive(frame: DeviceFrame): void {
    if (frame.type === "hook_result") {
      this.send({ type: "result_stored", callId: frame.callId });
      this.#end(frame.callId, frame.result);
    }
    const pending = frame.type === "hook_started" && this.#pending.get(frame.callId);
    if (!pending) return;
    pending.isInBackground = true;
    pending.answer({ kind: "started" });
  }

  /** For when whatever ran the hooks is gone. */
  failAll(failure: Failure): void {
    for (const callId of this.#pending.keys()) this.#end(callId, failure);
  }

  #end(callId: string, result: CallResult): void {
    const pending = this.#pending.get(callId);
    this.#pending.delete(callId);
    if (pending?.isInBackground) this.ended(pending.call, result);
    else pending?.answer(result);
  }
}
