import type { Reserve } from "../../shared/protocol/body.ts";
import { GatewayError } from "../../shared/protocol/errors.ts";
import { MAX_BODY_BYTES } from "../../shared/protocol/limits.ts";

interface Claim {
  tenantId: string;
  bytes: number;
  admitted: boolean;
  /** A request can be ended without running its `finally`, so no claim counts for ever. */
  expiresAtMs: number;
}

/** Smaller events never wait. */
const LARGE_BYTES = 256 * 1024;
/** Of 128 MB. A rewrite doubles an event, and parsing one takes four times its size for a moment. */
const ISOLATE_BYTES = 2.5 * MAX_BODY_BYTES;
/** Leaves another tenant room for the largest event. */
const TENANT_BYTES = ISOLATE_BYTES - MAX_BODY_BYTES;
/** Events up to this size may overdraw both a little, so that a few huge ones on a slow hook do not hold them up. */
const MEDIUM_BYTES = 2 ** 20;
const OVERDRAFT_BYTES = 5 * MEDIUM_BYTES;
const LONGEST_POLL_MS = 100;

/** In order of arrival. */
const claims = new Set<Claim>();

/** One event's share of this isolate's memory. While it waits for that, its body stays unread in its socket. */
export class Room {
  #claim: Claim | undefined;

  constructor(
    private readonly tenantId: string,
    private readonly deadlineAtMs: number,
  ) {}

  readonly reserve: Reserve = (bytes, isWhole) =>
    this.#claim || bytes < LARGE_BYTES ? undefined : this.#wait(isWhole ? bytes : MAX_BODY_BYTES);

  leave(): void {
    if (this.#claim) claims.delete(this.#claim);
  }

  /** Polls, because one request cannot wake another. */
  async #wait(bytes: number): Promise<void> {
    const claim = { tenantId: this.tenantId, bytes, admitted: false, expiresAtMs: this.deadlineAtMs };
    this.#claim = claim;
    claims.add(claim);

    for (let pollMs = 2; !fits(claim, Date.now()); pollMs = Math.min(pollMs + 1, LONGEST_POLL_MS)) {
      if (Date.now() >= this.deadlineAtMs) {
        throw new GatewayError("rate_limited", "Too many large events are being judged at once.", {
          retryAfterSeconds: 1,
        });
      }
      await scheduler.wait(pollMs);
    }
    claim.admitted = true;
  }
}

function fits(claim: Claim, nowMs: number): boolean {
  const isMedium = claim.bytes <= MEDIUM_BYTES;
  let isolateBytes = claim.bytes - (isMedium ? OVERDRAFT_BYTES : 0);
  let tenantBytes = isolateBytes;
  let ahead = !isMedium;
  for (const other of claims) {
    if (other === claim) ahead = false;
    else if (other.expiresAtMs < nowMs) claims.delete(other);
    else if (other.admitted) {
      isolateBytes += other.bytes;
      if (other.tenantId === claim.tenantId) tenantBytes += other.bytes;
    } else if (ahead && other.tenantId === claim.tenantId) return false;
  }
  return isolateBytes <= ISOLATE_BYTES && tenantBytes <= TENANT_BYTES;
}
