import { Approvals, type FindVersions } from "../../../shared/core/handlers/device/approvals.ts";
import { callApproved } from "../../../shared/core/handlers/device/approved-call.ts";
import { resolveHook } from "../../../shared/core/policy/hooks.ts";
import { callObject } from "../../../shared/platform/call-object.ts";
import { type DeviceApi, type DeviceStatus, KEY_ID_HEADER } from "../../../shared/platform/objects/device.ts";
import { tenantOf } from "../../../shared/platform/objects/tenant.ts";
import { type ApprovalRequest, deviceOffline } from "../../../shared/protocol/device.ts";
import type { CallAnswer, DeviceCall } from "../../../shared/protocol/device-call.ts";
import {
  type DeviceFrame,
  DeviceFrameSchema,
  FINAL_CLOSE,
  FrameOfCallSchema,
  LEASE_SECONDS,
  type RegisterFrame,
  readFrame,
  STALE_CLOSE,
} from "../../../shared/protocol/device-frames.ts";
import { type Finding, findingsOf, GatewayError } from "../../../shared/protocol/errors.ts";
import type { HookDefinition, StoredHook } from "../../../shared/protocol/hook.ts";
import { failed } from "../../../shared/protocol/outcome.ts";
import type { SessionSelector } from "../../../shared/protocol/session.ts";
import { clip } from "../../../shared/util/text.ts";
import { overwriteRemains } from "../remains.ts";
import { StoredObject } from "../stored-object.ts";
import { Background } from "./background.ts";
import { Exchange } from "./exchange.ts";
import { LEDGER_SCHEMA, Ledger } from "./ledger.ts";
import { registrationFaults } from "./registration.ts";
import { RETURN_WINDOW_MS, Registry } from "./registry.ts";
import { SESSION_LISTING_SCHEMA, SessionListing } from "./session-listing.ts";
import { attachmentOf, Sockets, send } from "./sockets.ts";
import { Standby } from "./standby.ts";

type ResultFrame = Extract<DeviceFrame, { type: "hook_result" }>;

const RECONNECT_WAIT_MS = 3000;
const HISTORY_WAIT_MS = 3000;
const NORMAL_CLOSE = 1000;
const MAX_FAULT_CHARS = 1000;

const EXPIRED = failed("expired", "The command did not start in time.");
const SILENT = "Its pings stopped.";
const REPLACED = "Another client has connected under this device's name.";

/** One device name of one tenant: its lease, its socket, and the calls that pass between it and the Workers. */
export class Device extends StoredObject implements DeviceApi {
  protected readonly kind = "DEVICE";
  protected readonly migrations = [LEDGER_SCHEMA, SESSION_LISTING_SCHEMA];

  readonly #sockets = new Sockets(this.ctx);
  readonly #exchange = new Exchange((socket) => this.#drop(socket, STALE_CLOSE, "The device did not answer."));
  readonly #registry = new Registry(this.ctx.storage, this.env, () => ({ tenantId: this.tenantId, name: this.#name }));
  readonly #standby = new Standby(this.ctx.storage.kv);
  readonly #findVersions: FindVersions = (hookIds, digests) =>
    callObject(() => tenantOf(this.env, this.tenantId).hookVersions(hookIds, digests), {
      deadlineAtMs: Date.now() + HISTORY_WAIT_MS,
    });
  readonly #holderApprovals = new Approvals(this.ctx.storage.kv, this.#findVersions);
  readonly #standbyApprovals = new Approvals(this.ctx.storage.kv, this.#findVersions, "standby:");
  readonly #sessions = new SessionListing(() => ({
    env: this.env,
    sql: this.sql,
    tenantId: this.tenantId,
    device: this.#name,
  }));
  #heardAtMs = 0;
  /** A restart of the gateway drops sockets with no close event. The first call that finds none then sets this. */
  #leftAtMs: number | undefined;

  override async fetch(request: Request): Promise<Response> {
    const keyId = request.headers.get(KEY_ID_HEADER) ?? "";
    // The key may have been revoked after the request was let in.
    if (this.#registry.isRevoked(keyId)) return new GatewayError("unauthorized", "The key was revoked.").toResponse();

    this.#ledger.prune();
    for (const socket of this.#sockets.surplus) this.#drop(socket, STALE_CLOSE, "It did not register.");
    return this.#sockets.accept(keyId);
  }

  async call(call: DeviceCall): Promise<CallAnswer> {
    // A device that returns may bring new approvals.
    if (!this.#socketFor(call)) await this.#reconnection(call);
    return callApproved(call, this.#approvals, (approved) => this.#send(approved));
  }

  approvedVersions(requests: ApprovalRequest[]): Promise<(HookDefinition | undefined)[]> {
    return this.#approvals.versionsOf(requests);
  }

  async #send(call: DeviceCall): Promise<CallAnswer> {
    const socket = this.#socketFor(call);
    const instance = this.#instanceOn(socket);
    const { lease } = this.#registry;

    const earlier = call.background && !this.isEmpty && this.#background(socket).answerToRepeat(call.callId);
    if (earlier) return earlier;
    if (call.background && Date.now() > call.startByMs) {
      if (call.report?.onceHookId) await this.#background().reopenOnce(call);
      return EXPIRED;
    }
    if (!socket || !instance) return deviceOffline(this.#name, lease?.lapsed ? "has let its lease lapse" : undefined);

    if (!call.background) return this.#exchange.send(socket, call);

    this.#ledger.add(call, instance, "sent");
    const [answer] = await Promise.all([this.#exchange.send(socket, call), this.#sessions.add()]);
    return answer;
  }

  async cancel(callId: string): Promise<void> {
    this.#exchange.cancel(callId);
  }

  async hooks(): Promise<StoredHook[]> {
    return this.#registry.hooks;
  }

  async registeredHooks(): Promise<StoredHook[]> {
    return this.#registry.allHooks;
  }

  async status(): Promise<DeviceStatus> {
    const { lease, hooks } = this.#registry;
    if (!lease) return this.#standbyStatus();
    // The standby runs the tenant's hooks for the events that it judges, whoever holds the lease.
    const reported = [...this.#registry.missingScripts, ...(this.#standby.terms?.missingScripts ?? [])];
    const missingScripts = [...new Map(reported.map((script) => [script.id, script])).values()];
    // The standby cannot run the hooks that came with a lease.
    const online = this.#liveSocket() !== undefined || (hooks.length === 0 && this.#liveStandby() !== undefined);

    const { seconds, lapsed, client, projectTools } = lease;
    return {
      online,
      lease: { seconds, lapsed, expiresAt: new Date(lease.expiresAtMs).toISOString() },
      lastSeenAt: new Date(this.#seenAtMs).toISOString(),
      client,
      projectTools,
      hooks: hooks.map(resolveHook),
      missingScripts,
    };
  }

  async release(): Promise<void> {
    const seenAtMs = this.#seenAtMs;
    for (const socket of this.#sockets.all) {
      if (socket !== this.#sockets.standby) this.#drop(socket, FINAL_CLOSE.released, "The device was released.");
    }
    await this.#registry.release(seenAtMs);
    await this.#tidy();
  }

  async remove(): Promise<void> {
    if (this.isEmpty) return;
    for (const socket of this.#sockets.all) this.#drop(socket, FINAL_CLOSE.revoked, "The device was removed.");
    if (this.#registry.lease) await this.#registry.release(this.#seenAtMs);
    await this.#background().reportOrphans([]);
    await this.erase();
  }

  async revoke(keyId: string): Promise<void> {
    this.#ledger.prune();
    this.#registry.revoke(keyId);
    for (const socket of this.#sockets.all) {
      if (attachmentOf(socket).keyId === keyId)
        this.#drop(socket, FINAL_CLOSE.revoked, "The device's key was revoked.");
    }
  }

  async eraseSession({ sessionId, sender }: SessionSelector): Promise<void> {
    if (this.isEmpty) return;
    const bytesBefore = this.sql.databaseSize;
    const foundAny = this.#ledger.forgetSession(sessionId, sender);
    await this.#sessions.tidy();
    if (!foundAny || this.isEmpty) return;
    overwriteRemains(this.ctx.storage, { tables: ["commands", "listed_sessions"], bytesBefore });
  }

  override async erase(): Promise<void> {
    for (const socket of this.#sockets.all) this.#drop(socket, FINAL_CLOSE.revoked, "The tenant was deleted.");
    this.#registry.forget();
    this.#holderApprovals.forget();
    this.#standbyApprovals.forget();
    await super.erase();
  }

  override async alarm(): Promise<void> {
    if (this.isEmpty) return;
    const { active } = this.#sockets;
    if (this.#registry.lapseIfDue() && active) this.#drop(active, STALE_CLOSE, "The lease lapsed.");
    this.#ledger.prune();
    await this.#registry.publish();
    await this.#sessions.tidy();
  }

  override async webSocketMessage(socket: WebSocket, message: string | ArrayBuffer): Promise<void> {
    const isStandby = socket === this.#sockets.standby;
    const isActive = isStandby || socket === this.#sockets.active;
    if (!isActive && attachmentOf(socket).state === "closed") return;

    const text = typeof message === "string" ? message : "";
    const { data: frame, error } = readFrame(DeviceFrameSchema, text);
    if (error) return this.#takeUnreadable(socket, text, findingsOf(error));
    if (frame.type === "register") return this.#register(socket, frame);
    if (!isActive) return refuse(socket, [{ path: "type", message: 'Send "register" first, and wait for its answer' }]);

    if (!isStandby) this.#heardAtMs = Date.now();
    this.#exchange.heard(socket);
    if (frame.type === "hook_result") return this.#takeResult(socket, frame);
    if (frame.type === "hook_started") {
      this.#background(socket).takeStart(frame.callId);
      await this.#sessions.add();
    }
    if (frame.type === "renew") {
      const expiresAtMs = isStandby ? standbyExpiry() : this.#registry.renew();
      send(socket, { type: "renewed", expiresAtMs, receivedAtMs: Date.now(), sentAtMs: frame.sentAtMs });
    }
  }

  override webSocketClose(socket: WebSocket): void {
    this.#drop(socket, NORMAL_CLOSE, "");
  }

  override webSocketError(socket: WebSocket): void {
    this.#drop(socket, STALE_CLOSE, "The connection failed.");
  }

  get #name(): string {
    return String(this.nameParts[1]);
  }

  get #seenAtMs(): number {
    const pingedAtMs = this.#sockets.pingedAtMs(this.#sockets.active) ?? 0;
    return Math.max(this.#registry.lease?.lastSeenAtMs ?? 0, this.#heardAtMs, pingedAtMs);
  }

  /** Those of the client that would get a call now. */
  get #approvals(): Approvals {
    const isStandbys =
      !this.#sockets.active && (this.#sockets.standby || (!this.#registry.lease && this.#standby.terms));
    return isStandbys ? this.#standbyApprovals : this.#holderApprovals;
  }

  /** Using it creates the schema, and so enrols the object to be erased with its tenant. */
  get #ledger(): Ledger {
    return new Ledger(this.sql);
  }

  #background(socket?: WebSocket): Background {
    const { env, tenantId } = this;
    const instance = this.#instanceOn(socket);
    return new Background({ env, tenantId, instance, ledger: this.#ledger, exchange: this.#exchange });
  }

  /** Without a socket, the run that is expected back. */
  #instanceOn(socket: WebSocket | undefined): string | undefined {
    const holder = socket && socket === this.#sockets.standby ? undefined : this.#registry.lease;
    return (holder ?? this.#standby.terms)?.instance;
  }

  /** Reports the commands of runs that have ended. */
  async #tidy(): Promise<void> {
    await this.#background().reportOrphans([this.#registry.lease?.instance, this.#standby.terms?.instance]);
    await this.#sessions.tidy();
  }

  #standbyStatus(): DeviceStatus {
    const socket = this.#liveStandby();
    const { client, missingScripts = [], lastSeenAtMs } = this.#standby.terms ?? {};
    const seenAtMs = this.#sockets.pingedAtMs(socket) ?? lastSeenAtMs ?? this.#registry.seenBeforeReleaseMs;
    const lastSeenAt = seenAtMs === undefined ? undefined : new Date(seenAtMs).toISOString();
    return { online: socket !== undefined, lastSeenAt, client, projectTools: false, hooks: [], missingScripts };
  }

  async #register(socket: WebSocket, frame: RegisterFrame): Promise<void> {
    const receivedAtMs = Date.now();
    const faults = registrationFaults(frame);
    if (faults.length > 0) return refuse(socket, faults);

    const { state } = attachmentOf(socket);
    if (state !== "new" && (state === "standby") !== (frame.standby === true)) {
      return refuse(socket, [{ path: "standby", message: "It cannot change on an open connection" }]);
    }
    if (frame.standby) return this.#registerStandby(socket, frame);

    const isSameRun = this.#registry.lease?.instance === frame.instance;
    const holder = this.#liveSocket();
    if (frame.resume && !isSameRun && holder && holder !== socket) {
      return this.#drop(socket, FINAL_CLOSE.replaced, REPLACED);
    }
    for (const other of this.#sockets.all) {
      if (other === socket || ["new", "standby"].includes(attachmentOf(other).state)) continue;
      this.#drop(other, isSameRun ? STALE_CLOSE : FINAL_CLOSE.replaced, isSameRun ? "It reconnected." : REPLACED);
    }

    this.#sockets.promote(socket);
    this.#holderApprovals.report(frame.approvals);
    const expiresAtMs = this.#registry.register(frame);
    try {
      await this.#registry.publish();
    } catch (error) {
      return this.#drop(socket, STALE_CLOSE, GatewayError.from(error).message);
    }
    if (attachmentOf(socket).state === "closed") return;

    send(socket, { type: "registered", device: this.#name, expiresAtMs, receivedAtMs, sentAtMs: frame.sentAtMs });
    this.#heardAtMs = Date.now();
    this.#leftAtMs = undefined;
    this.#sockets.activate(socket);
    await this.#tidy();
  }

  async #registerStandby(socket: WebSocket, frame: RegisterFrame): Promise<void> {
    const other = this.#liveStandby();
    if (other && other !== socket) {
      const isSameRun = this.#standby.terms?.instance === frame.instance;
      if (frame.resume && !isSameRun) return this.#drop(socket, FINAL_CLOSE.replaced, REPLACED);
      this.#drop(other, isSameRun ? STALE_CLOSE : FINAL_CLOSE.replaced, isSameRun ? "It reconnected." : REPLACED);
    }

    this.#standby.register(frame);
    this.#standbyApprovals.report(frame.approvals);
    const grant = { expiresAtMs: standbyExpiry(), receivedAtMs: Date.now(), sentAtMs: frame.sentAtMs };
    send(socket, { type: "registered", device: this.#name, ...grant });
    this.#sockets.standBy(socket);
    await this.#tidy();
  }

  async #takeResult(socket: WebSocket, frame: ResultFrame): Promise<void> {
    const { callId, result } = frame;
    const call = this.#exchange.find(callId);
    if (call && !call.background) return this.#exchange.settle(callId, result);

    await this.#background(socket).takeEnd(callId, frame);
    send(socket, { type: "result_stored", callId });
  }

  /** An event must not wait out its timeout for a result that has come and cannot be read. */
  #takeUnreadable(socket: WebSocket, text: string, faults: Finding[]): void {
    refuse(socket, faults);
    const { data: frame } = readFrame(FrameOfCallSchema, text);
    if (!frame || ![this.#sockets.active, this.#sockets.standby].includes(socket)) return;

    const fault = clip(GatewayError.invalid(faults).message, MAX_FAULT_CHARS);
    this.#exchange.settle(frame.callId, failed("bad_reply", `The device's result is not valid. ${fault}`));
  }

  #liveSocket(): WebSocket | undefined {
    const { active } = this.#sockets;
    if (active && this.#sockets.isSilent(active, this.#heardAtMs)) this.#drop(active, STALE_CLOSE, SILENT);
    return this.#sockets.active;
  }

  #liveStandby(): WebSocket | undefined {
    const { standby } = this.#sockets;
    if (standby && this.#sockets.isSilent(standby, 0)) this.#drop(standby, STALE_CLOSE, SILENT);
    return this.#sockets.standby;
  }

  #socketFor({ target }: DeviceCall): WebSocket | undefined {
    return this.#liveSocket() ?? (target.kind === "tenant" ? this.#liveStandby() : undefined);
  }

  async #reconnection(call: DeviceCall): Promise<void> {
    if (!this.#isExpectedBack(call)) return;
    // Half of a short timeout is kept, so that the hook can still run, or fail as offline and not as slow.
    const untilMs = Date.now() + Math.min(RECONNECT_WAIT_MS, call.waitMs / 2);
    while (!this.#socketFor(call) && Date.now() < untilMs) await this.#sockets.awaitActive(untilMs - Date.now());
  }

  /** To wait for a client that has been away for long would only slow every event. */
  #isExpectedBack({ target }: DeviceCall): boolean {
    const isRecent = (leftAtMs = 0): boolean => Date.now() - leftAtMs <= RETURN_WINDOW_MS;
    if (target.kind === "tenant" && isRecent(this.#standby.noteAbsence())) return true;

    const { lease } = this.#registry;
    if (!lease || lease.lapsed || target.kind === "project_tool") return false;
    this.#leftAtMs ??= lease.leftAtMs ?? Date.now();
    return isRecent(this.#leftAtMs) || this.#sockets.isRegistering;
  }

  #drop(socket: WebSocket, code: number, reason: string): void {
    if (socket === this.#sockets.active) {
      this.#registry.noteDeparture(code === NORMAL_CLOSE ? Date.now() : this.#seenAtMs);
    }
    if (socket === this.#sockets.standby) this.#standby.noteAbsence(this.#sockets.pingedAtMs(socket));
    this.#sockets.close(socket, code, reason);
    this.#exchange.failAllOn(socket, this.#name);
  }
}

/** A standby holds no lease, so nothing lapses. The time is for clients that renew by it. */
function standbyExpiry(): number {
  return Date.now() + LEASE_SECONDS.max * 1000;
}

function refuse(socket: WebSocket, faults: Finding[]): void {
  send(socket, { type: "refused", message: GatewayError.invalid(faults).message, details: faults.slice(0, 100) });
}
