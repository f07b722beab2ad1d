import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { Attempt, DeliverySummary } from "../../../../shared/protocol/delivery.ts";
import { type Account, accountOfResend } from "../../../../shared/protocol/delivery-labels.ts";
import { newIdempotencyKey, write } from "../lib/api.ts";
import { visible } from "../lib/json-text.ts";
import { Outcome } from "../lib/outcome.ts";
import { Button } from "../ui/button.tsx";

export const POLL_MS = 3000;

export function outcomeOf({ kind, text }: Account): Outcome {
  return new Outcome(kind, text);
}

export function describeAttempt({ message, httpStatus }: Attempt): string {
  return visible(message ?? (httpStatus === undefined ? "" : `HTTP ${httpStatus}`));
}

/** A command is never run twice, so it has no button. */
export function ResendButton({ id, type }: DeliverySummary): VNode | null {
  const [idempotencyKey, setIdempotencyKey] = useState(newIdempotencyKey);
  if (type === "command") return null;

  /** Until an answer has come, each press repeats the same request. */
  async function resend(): Promise<Outcome> {
    const headers = { "idempotency-key": idempotencyKey };
    const delivery = await write("POST", "/v1/deliveries/:id/resend", { param: { id }, headers });
    setIdempotencyKey(newIdempotencyKey());
    return outcomeOf(accountOfResend(delivery));
  }

  return (
    <Button forAdmins icon="retry" onClick={resend}>
      Resend
    </Button>
  );
}
