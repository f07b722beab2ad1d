import { changeBetween } from "../../../shared/core/policy/device-policy.ts";
import type { Env } from "../../../shared/platform/objects/env.ts";
import type { LinkIdentity, Snapshot } from "../../../shared/platform/objects/tenant.ts";
import { devicePolicyOf, namedDevices } from "../../../shared/platform/tenancy/device-policy.ts";
import type { MachineReport } from "../../../shared/protocol/coverage.ts";
import { FINAL_CLOSE, HEARTBEAT, readFrame, STALE_CLOSE } from "../../../shared/protocol/device-frames.ts";
import { LinkStatusSchema, POLICY_WAIT_MS, type PolicyNotice } from "../../../shared/protocol/device-link.ts";
import { GatewayError } from "../../../shared/protocol/errors.ts";
import { cached } from "../../../shared/util/cached.ts";
import { byDeadline } from "../../../shared/util/deadline.ts";
import { fnv1a } from "../../../shared/util/fnv.ts";

/** What outlives hibernation beside each socket. */
interface Attachment {
  device: string;
  openedAtMs: number;
  /** None before its first report. */
  policyVersion?: number | undefined;
  reportHash?: number;
}

const LINK_TAG = "link";
/** Cloudflare allows an object 32,768 sockets. */
const MAX_LINKS = 20_000;
/** Machines that share a name, as CI jobs do, and what their reconnects leave behind. */
const MAX_LINKS_OF_NAME = 100;
/** A machine that goes to sleep closes nothing. Its pings just stop. */
const SILENT_MS = 2.5 * HEARTBEAT.everyMs;
/**
 * The most that one policy change may push, over all sockets. Past that, notices carry no content, and each device
 * fetches what it lacks.
 */
const MAX_PUSHED_CHARS = 32_000_000;

/** The hibernating WebSockets on which a tenant's judging devices hear that their policy has changed. */
export class Links {
  /** By notice, the sockets that have yet to answer it. */
  readonly #awaited = new Map<string, { sockets: Set<WebSocket>; done(): void }>();
  #told: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly ctx: DurableObjectState,
    private readonly env: Env,
  ) {
    ctx.setWebSocketAutoResponse(new WebSocketRequestResponsePair(HEARTBEAT.ping, HEARTBEAT.pong));
  }

  /** Settles when every notice so far has been answered, or has been waited for long enough. */
  get told(): Promise<unknown> {
    return this.#told;
  }

  get isEmpty(): boolean {
    return this.ctx.getWebSockets().length === 0;
  }

  accept({ device, keyIds }: LinkIdentity): Response {
    if (this.#live(nameTag(device)).length >= MAX_LINKS_OF_NAME || this.ctx.getWebSockets().length >= MAX_LINKS) {
      const message = `A tenant can have ${MAX_LINKS} devices connected, and ${MAX_LINKS_OF_NAME} under one name.`;
      return new GatewayError("limit_exceeded", message).toResponse();
    }
    const { 0: client, 1: server } = new WebSocketPair();
    this.ctx.acceptWebSocket(server, [LINK_TAG, nameTag(device), ...keyIds]);
    server.serializeAttachment({ device, openedAtMs: Date.now() } satisfies Attachment);
    return new Response(null, { status: 101, webSocket: client });
  }

  /** Most devices see the same policy, so its change is worked out and written once. The first of `pieces` matters most. */
  announceChange(before: Snapshot, after: Snapshot, pieces?: string[]): void {
    const sockets = this.#live(LINK_TAG);
    const named = new Set([...namedDevices(before.config), ...namedDevices(after.config)]);
    const texts = new Map<string, string>();

    this.#announce(sockets, (notice, device) => {
      const viewer = named.has(device) ? device : "";
      return cached(texts, viewer, () => {
        const change = changeBetween(devicePolicyOf(this.env, before, viewer), devicePolicyOf(this.env, after, viewer));
        const fullestFirst = [pieces, pieces?.slice(0, 1), undefined].map((some) =>
          JSON.stringify({ ...notice, change, pieces: some }),
        );
        return fullestFirst.find(({ length }) => length * sockets.length <= MAX_PUSHED_CHARS) ?? JSON.stringify(notice);
      });
    });
  }

  announceOwnerHooks(device: string): void {
    this.#announce(this.#live(nameTag(device)), (notice) => JSON.stringify(notice));
  }

  /** The report is left out unless it is new, so that machines which share a name do not undo each other's at each change. */
  receive(socket: WebSocket, text: string): { device: string; report: MachineReport | undefined } | undefined {
    const { data: status } = readFrame(LinkStatusSchema, text);
    const attachment: Attachment | null = socket.deserializeAttachment();
    // A device that was removed must not come back by a message that was already on its way.
    if (!status || !attachment || socket.readyState !== WebSocket.OPEN) return undefined;

    const { type: _, noticeId, policyVersion = 0, ...report } = status;
    const reportHash = fnv1a(JSON.stringify(report));
    socket.serializeAttachment({ ...attachment, policyVersion, reportHash } satisfies Attachment);
    if (noticeId !== undefined) this.#settle(socket, noticeId);
    return { device: attachment.device, report: reportHash === attachment.reportHash ? undefined : report };
  }

  closed(socket: WebSocket): void {
    for (const noticeId of this.#awaited.keys()) this.#settle(socket, noticeId);
  }

  /** Without a key, it closes them all. */
  revoke(keyId = LINK_TAG): void {
    for (const socket of this.#live(keyId)) this.#close(socket, FINAL_CLOSE.revoked, "The key was revoked.");
  }

  /** The version that each connected device enforces, or only that of one name. Of several under a name, the lowest. */
  policyVersions(name?: string): Map<string, number> {
    const versions = new Map<string, number>();
    for (const socket of this.#live(name === undefined ? LINK_TAG : nameTag(name))) {
      const { device, policyVersion } = attachmentOf(socket);
      if (policyVersion !== undefined)
        versions.set(device, Math.min(versions.get(device) ?? policyVersion, policyVersion));
    }
    return versions;
  }

  #announce(sockets: WebSocket[], textFor: (notice: PolicyNotice, device: string) => string): void {
    if (sockets.length === 0) return;
    const noticeId = crypto.randomUUID();
    const answered = new Promise<void>((done) => this.#awaited.set(noticeId, { sockets: new Set(sockets), done }));
    const waited = byDeadline(answered, Date.now() + POLICY_WAIT_MS).then(() => this.#awaited.delete(noticeId));
    this.#told = Promise.all([this.#told, waited]).then(() => undefined);

    for (const socket of sockets)
      socket.send(textFor({ type: "policy_changed", noticeId }, attachmentOf(socket).device));
  }

  #settle(socket: WebSocket, noticeId: string): void {
    const awaited = this.#awaited.get(noticeId);
    if (awaited?.sockets.delete(socket) && awaited.sockets.size === 0) awaited.done();
  }

  /** Closes the silent ones that it finds. A device that was only asleep reconnects, and fetches the policy. */
  #live(tag: string): WebSocket[] {
    const nowMs = Date.now();
    return this.ctx.getWebSockets(tag).filter((socket) => {
      if (socket.readyState !== WebSocket.OPEN) return false;
      const heardAtMs =
        this.ctx.getWebSocketAutoResponseTimestamp(socket)?.getTime() ?? attachmentOf(socket).openedAtMs;
      const isSilent = nowMs - heardAtMs > SILENT_MS;
      if (isSilent) this.#close(socket, STALE_CLOSE, "Its pings stopped.");
      return !isSilent;
    });
  }

  #close(socket: WebSocket, code: number, reason: string): void {
    socket.close(code, reason);
    this.closed(socket);
  }
}

function attachmentOf(socket: WebSocket): Attachment {
  return socket.deserializeAttachment();
}

function nameTag(device: string): string {
  return `device/${device}`;
}
