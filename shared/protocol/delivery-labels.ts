// What the console and the CLI say of deliveries. Like `labels.ts`, it imports only types.

import type { Attempt, DeliveryStatus, DeliverySummary, Hold, Recovered, Retried } from "./delivery.ts";
import type { Label } from "./labels.ts";

/** "Delivered" says only that the hook got the event: a command may still have ended badly. */
export const STATUS_LABELS: Record<DeliveryStatus, Label> = {
  pending: { text: "Pending", tone: "info" },
  succeeded: { text: "Delivered", tone: "good" },
  skipped: { text: "Skipped", tone: "neutral" },
  dead: { text: "Dead", tone: "bad" },
};

export const ATTEMPT_LABELS: Record<Attempt["outcome"], Label> = {
  succeeded: STATUS_LABELS.succeeded,
  skipped: STATUS_LABELS.skipped,
  failed: { text: "Failed", tone: "bad" },
};

const HOLDS: Record<Hold, { text: string; until: string }> = {
  deleted: { text: "Hook deleted", until: "a rollback brings the hook back" },
  off: { text: "Hook off", until: "the hook is switched on" },
  paused: { text: "Paused", until: "the hook is resumed" },
  backoff: { text: "Backing off", until: "the receiver's rest is over" },
  earlier: { text: "Behind another", until: "an earlier delivery of its session is through" },
};

/** What an action came to. It is `idle` if the gateway took the request and nothing goes out now. */
export interface Account {
  kind: "done" | "idle";
  text: string;
}

/** A delivery's status, and then what it would hide if it stood alone. */
export function deliveryLabels({ status, hold, lastAttempt, result }: DeliverySummary): Label[] {
  const label = STATUS_LABELS[status];
  if (hold) return [label, { text: HOLDS[hold].text, tone: "warn" }];
  if (status === "pending" && lastAttempt?.outcome === "failed") return [label, { text: "Retrying", tone: "warn" }];
  if (!result || result.exitCode === 0) return [label];
  return [
    label,
    { text: result.exitCode === undefined ? "Did not finish" : `Exited with ${result.exitCode}`, tone: "bad" },
  ];
}

export function holdReason(hold: Hold): string {
  return `Nothing goes out until ${HOLDS[hold].until}.`;
}

/** Only a repeat of an earlier resend can find the delivery finished. */
export function accountOfResend({ status, hold }: DeliverySummary): Account {
  if (status === "dead") return { kind: "idle", text: "It was already sent again, and failed." };
  if (status !== "pending") return { kind: "done", text: "It was already sent again." };
  return hold ? { kind: "idle", text: `Not sent yet. ${holdReason(hold)}` } : { kind: "done", text: "Queued again." };
}

export function accountOfRetry({ retried, hold }: Retried): Account {
  if (hold) return { kind: "idle", text: holdReason(hold) };
  if (retried === 0) return { kind: "idle", text: "No delivery is waiting." };
  return { kind: "done", text: `Trying ${deliveries(retried)} now.` };
}

export function accountOfRecovery({ recovered, held = [], stillDead }: Recovered): Account {
  const sentences = [
    recovered > 0 ? `Recovered ${deliveries(recovered)}.` : "Nothing was recovered.",
    ...held.map(({ hookName, hold }) => `Those of "${hookName}" wait until ${HOLDS[hold].until}.`),
    stillDead && `Left dead: ${deliveries(stillDead)} outside the period, of a deleted hook or of a command.`,
  ];
  return { kind: recovered > 0 && held.length === 0 ? "done" : "idle", text: sentences.filter(Boolean).join(" ") };
}

function deliveries(count: number): string {
  return `${count} ${count === 1 ? "delivery" : "deliveries"}`;
}
