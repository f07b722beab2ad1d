import type { Env } from "../../../shared/platform/objects/env.ts";
import { outboxOfDelivery } from "../../../shared/platform/objects/outbox.ts";
import { reportAsyncResult, sessionOf } from "../../../shared/platform/objects/session.ts";
import type { CommandResult } from "../../../shared/protocol/delivery.ts";
import type { CallAnswer, DeviceCall } from "../../../shared/protocol/device-call.ts";
import type { CallResult } from "../../../shared/protocol/device-frames.ts";
import { failed } from "../../../shared/protocol/outcome.ts";
import type { Exchange } from "./exchange.ts";
import type { Entry, Ledger } from "./ledger.ts";

interface End {
  result: CallResult;
  durationMs?: number | undefined;
}

interface Parts {
  env: Env;
  tenantId: string;
  ledger: Ledger;
  exchange: Exchange;
  /** The run of the client that is being dealt with, if there is one. */
  instance: string | undefined;
}

const STARTED = { kind: "started" } as const;
const LOST = failed("device_offline", "The device stopped before it reported how the command ended.");
const UNCONFIRMED = failed("expired", "The device restarted before it confirmed the start. The command may have run.");

/** The commands that outlast their call. Each starts at most once, and its end is reported apart from its start. */
export class Background {
  constructor(private readonly parts: Parts) {}

  /** The answer to a command that must not be sent again. */
  answerToRepeat(callId: string): CallAnswer | undefined {
    const entry = this.parts.ledger.find(callId);
    if (!entry) return undefined;
    if (entry.state !== "sent") return STARTED;
    // Only the run that got it the first time knows whether it started.
    return entry.instance === this.parts.instance ? undefined : UNCONFIRMED;
  }

  takeStart(callId: string): void {
    const { ledger, exchange, instance = "" } = this.parts;
    const call = exchange.find(callId);
    if (!call || call.background) ledger.markStarted(callId, instance);
    // A command that an event waits for has decided to go on in the background. No other kind of hook may.
    else if (call.report) ledger.add(call, instance, "started");
    else return;
    exchange.settle(callId, STARTED);
  }

  async takeEnd(callId: string, end: End): Promise<void> {
    const { ledger, exchange } = this.parts;
    const entry = ledger.find(callId);
    if (!entry || entry.state === "ended") return;

    const wasTurnedDown = entry.state === "sent" && end.result.kind !== "process";
    if (wasTurnedDown) {
      ledger.remove(callId);
      await this.reopenOnce(entry);
      exchange.settle(callId, end.result);
    } else {
      this.takeStart(callId);
      await this.#report(entry, end);
    }
  }

  async reportOrphans(liveInstances: readonly (string | undefined)[]): Promise<void> {
    for (const entry of this.parts.ledger.orphans(liveInstances)) await this.#report(entry, { result: LOST });
  }

  /** A `once` hook counts as run when its command goes to the background. This undoes that, for one that failed. */
  async reopenOnce({ sender, sessionId, report }: Pick<DeviceCall, "sender" | "sessionId" | "report">): Promise<void> {
    const { env, tenantId } = this.parts;
    if (report?.onceHookId) await sessionOf(env, { tenantId, sender, sessionId }).reopenOnce(report.onceHookId);
  }

  /** Tells the delivery and, for an async command, the session. Telling either twice does no harm. */
  async #report(entry: Entry, { result, durationMs }: End): Promise<void> {
    if (result.kind !== "process" || result.exitCode !== 0) await this.reopenOnce(entry);

    const { id, sender, sessionId, report } = entry;
    const { env, tenantId, ledger } = this.parts;
    const { deliveryId, asyncHook } = report;
    await Promise.all([
      asyncHook && reportAsyncResult(env, { tenantId, sender, sessionId }, asyncHook, result, id),
      deliveryId &&
        outboxOfDelivery(env, tenantId, deliveryId).recordResult(deliveryId, { ...summaryOf(result), durationMs }),
    ]);
    ledger.markEnded(id);
  }
}

function summaryOf(result: CallResult): CommandResult {
  if (result.kind === "process") return { exitCode: result.exitCode, stdout: result.stdout, stderr: result.stderr };
  return result.kind === "body" ? { stdout: result.text } : { message: result.message };
}
