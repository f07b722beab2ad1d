import type { VNode } from "preact";
import type { Attempt, DeliveryStatus, DeliverySummary } from "../../../../shared/protocol/delivery.ts";
import { write } from "../lib/api.ts";
import { visible } from "../lib/json-text.ts";
import { Badge, type Tone } from "../ui/badge.tsx";
import { Button } from "../ui/button.tsx";
import { toast } from "../ui/toast.tsx";

export const POLL_MS = 3000;

export const STATUS_NAMES: Record<DeliveryStatus, string> = {
  pending: "Pending",
  succeeded: "Succeeded",
  skipped: "Skipped",
  dead: "Dead",
};

const STATUS_TONES: Record<DeliveryStatus, Tone> = {
  pending: "info",
  succeeded: "good",
  skipped: "neutral",
  dead: "bad",
};

export function StatusBadge({ status, lastAttempt }: DeliverySummary): VNode {
  const isRetrying = status === "pending" && lastAttempt?.outcome === "failed";
  return isRetrying ? (
    <Badge tone="warn">Retrying</Badge>
  ) : (
    <Badge tone={STATUS_TONES[status]}>{STATUS_NAMES[status]}</Badge>
  );
}

export function describeAttempt({ message, httpStatus }: Attempt): string {
  return visible(message ?? (httpStatus === undefined ? "" : `HTTP ${httpStatus}`));
}

/** A command is never run twice, so it has no button. */
export function ResendButton({ id, type }: DeliverySummary): VNode | null {
  if (type === "command") return null;
  return (
    <Button
      icon="retry"
      onClick={() => write("POST", "/v1/deliveries/:id/resend", { param: { id } }).then(() => toast("Queued again"))}
    >
      Resend
    </Button>
  );
}
