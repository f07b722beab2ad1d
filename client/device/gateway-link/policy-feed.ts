import { withChange } from "../../../shared/core/policy/device-policy.ts";
import { readFrame } from "../../../shared/protocol/device-frames.ts";
import {
  type DevicePolicy,
  DevicePolicySchema,
  type LinkStatus,
  type PolicyNotice,
  PolicyNoticeSchema,
  policyTag,
} from "../../../shared/protocol/device-link.ts";
import { messageOf } from "../../../shared/protocol/errors.ts";
import { LINK_PATH } from "../../../shared/protocol/link-paths.ts";
import { offerPieces } from "../../base/pieces.ts";
import { retryDelayMs } from "../connection.ts";
import { GatewaySocket } from "../gateway-socket.ts";
import { readPolicyFile, writePolicyFile } from "./policy-file.ts";
import { Refusal, readAnswer, type Transport } from "./transport.ts";
import type { HeldPolicy, LinkOptions } from "./types.ts";

const FETCH_TIMEOUT_MS = 60_000;
const SAVE_RETRY_MS = 2000;
const NO_CONTENT = 204;
const KEY_REFUSALS = [401, 403];

interface Parts {
  url: string;
  keyHeaders: Record<string, string>;
  path: string;
  transport: Transport;
  changed(): void;
  enforcement: LinkOptions["enforcement"];
  report: LinkOptions["report"];
  warn(message: string): void;
}

/**
 * Keeps a device's policy up to date, in memory and on disk. A WebSocket tells it of changes. Each attempt to open that
 * also fetches the policy, so behind a proxy that refuses WebSockets it is at most half a minute old.
 */
export class PolicyFeed {
  held: HeldPolicy;
  isRevoked = false;
  readonly firstAttempt: Promise<void>;

  readonly #parts: Parts;
  #socket: GatewaySocket | undefined;
  #retry: NodeJS.Timeout | undefined;
  #saveRetry: NodeJS.Timeout | undefined;
  #lostAtMs: number | undefined;
  /** Updates go one at a time, so that an older policy cannot replace a newer. */
  #updates: Promise<void> = Promise.resolve();
  #isPaused = false;
  /** The last status that was sent on this socket, without the notice that it answered. */
  #reported: string | undefined;
  #closed = false;

  constructor(parts: Parts) {
    this.#parts = parts;
    this.held = readPolicyFile(parts.path);
    this.firstAttempt = this.#update();
    this.#connect();
  }

  reportPause(isPaused: boolean): void {
    this.#isPaused = isPaused;
    this.#report();
  }

  /** For when the gateway is known to be back. */
  reconnectNow(): void {
    if (!this.#retry) return;
    clearTimeout(this.#retry);
    this.#connect();
  }

  close(): void {
    this.#closed = true;
    clearTimeout(this.#retry);
    clearTimeout(this.#saveRetry);
    this.#socket?.drop();
  }

  get #policy(): DevicePolicy | undefined {
    return this.held.kind === "held" ? this.held.policy : undefined;
  }

  #connect(): void {
    const { url, keyHeaders, transport } = this.#parts;
    let wasOpen = false;
    this.#retry = undefined;
    this.#reported = undefined;
    this.#socket = new GatewaySocket(url, LINK_PATH.socket, keyHeaders, {
      opened: () => {
        wasOpen = true;
        if (transport.isLost) transport.check();
        void this.#update({ reports: true });
      },
      message: (text) => {
        const { data: notice } = readFrame(PolicyNoticeSchema, text);
        if (notice?.pieces) offerPieces(notice.pieces);
        if (notice) void this.#update({ notice, reports: true });
      },
      tick: () => {
        if (this.#reported !== undefined) this.#report();
      },
      closed: ({ reason }) => {
        if (this.#closed) return;
        if (wasOpen) transport.check();
        if (!wasOpen || reason === "revoked") void this.#update();
        this.#lostAtMs ??= performance.now();
        const waitMs = retryDelayMs(performance.now() - this.#lostAtMs, Math.random());
        this.#retry = setTimeout(() => this.#connect(), waitMs);
      },
    });
  }

  #update({ notice, reports }: { notice?: PolicyNotice; reports?: boolean } = {}): Promise<void> {
    const socket = this.#socket;
    this.#updates = this.#updates.then(async () => {
      try {
        const changed = this.#policy && notice?.change && withChange(this.#policy, notice.change);
        this.#adopt(changed ?? (await this.#fetch()));
        if (!reports) return;
        this.#lostAtMs = undefined;
        // A write waits for the answer to its notice, and the next change must not wait for a download.
        const settled = notice && this.#parts.enforcement?.()?.settled;
        void Promise.resolve(settled).then(() => this.#report(notice?.noticeId));
      } catch (error) {
        this.#failed(error);
        // The next connection tries again.
        if (reports) socket?.drop();
      }
    });
    return this.#updates;
  }

  /** Nothing if the policy that is held is the latest. */
  async #fetch(): Promise<DevicePolicy | undefined> {
    const { transport, keyHeaders: headers } = this.#parts;
    const query = this.#policy ? `?held=${encodeURIComponent(policyTag(this.#policy))}` : "";
    const signal = AbortSignal.timeout(FETCH_TIMEOUT_MS);
    const received = await transport.send(LINK_PATH.policy + query, { headers, signal });
    return this.#policy && received.status === NO_CONTENT ? undefined : readAnswer(DevicePolicySchema, received);
  }

  #adopt(policy: DevicePolicy | undefined): void {
    if (this.#closed || (!policy && !this.isRevoked)) return;
    this.isRevoked = false;
    if (policy) {
      this.held = { kind: "held", policy };
      this.#save(policy);
    }
    this.#parts.changed();
  }

  /** It keeps trying, or a restart long after the disk was full would bring back the policy from before. */
  #save(policy: DevicePolicy, isRetry = false): void {
    clearTimeout(this.#saveRetry);
    try {
      writePolicyFile(this.#parts.path, policy);
    } catch (error) {
      this.#saveRetry = setTimeout(() => this.#save(policy, true), SAVE_RETRY_MS);
      if (isRetry) return;
      this.#parts.warn(`The policy is in force, but could not be saved for a restart. ${messageOf(error)}`);
    }
  }

  #failed(error: unknown): void {
    if (this.#closed || this.#parts.transport.isLost) return;
    if (!(error instanceof Refusal && KEY_REFUSALS.includes(error.status))) {
      this.#parts.warn(`The policy could not be fetched. ${messageOf(error)}`);
    } else if (!this.isRevoked) {
      this.isRevoked = true;
      this.#parts.warn(`The gateway refuses this machine's keys, so its policy stays as it is. ${error.message}`);
      this.#parts.changed();
    }
  }

  #report(noticeId?: string): void {
    const status: LinkStatus = {
      type: "status",
      ...this.#parts.report?.(),
      ...(this.#parts.enforcement?.()?.standing ?? { policyVersion: this.#policy?.version }),
      paused: this.#isPaused,
    };
    const text = JSON.stringify(status);
    if (noticeId === undefined && text === this.#reported) return;
    if (this.#socket?.send(JSON.stringify({ ...status, noticeId }))) this.#reported = text;
  }
}
