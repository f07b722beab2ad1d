import { FORMATS } from "../../../shared/core/formats/index.ts";
import { policyOf, runsOnGateway } from "../../../shared/core/policy/device-policy.ts";
import type { Policy } from "../../../shared/core/policy/policy.ts";
import type { DeviceCall } from "../../../shared/protocol/device-call.ts";
import type { CallResult } from "../../../shared/protocol/device-frames.ts";
import type { DevicePolicy } from "../../../shared/protocol/device-link.ts";
import { GatewayError } from "../../../shared/protocol/errors.ts";
import type { Notice } from "../../../shared/protocol/outcome.ts";
import type { HeldResult } from "../../../shared/protocol/session.ts";
import { byDeadline } from "../../../shared/util/deadline.ts";
import { followHooks } from "../../agents/index.ts";
import { type Connection, connectionId, connectionPath, readConnection } from "../../base/connections.ts";
import type { DeviceStatus } from "../../base/front-door.ts";
import { openGatewayLink } from "../gateway-link/index.ts";
import type { GatewayLink } from "../gateway-link/types.ts";
import { FolderSwitch } from "./folder-switch.ts";
import { Guard } from "./guard.ts";
import { HookRunners } from "./hook-runners.ts";
import { MachineHealth } from "./machine-health.ts";
import { ManagedSessions } from "./managed-sessions.ts";
import { Sessions } from "./sessions.ts";

/** How long after its start a device holds events back for the gateway's word: with a policy on disk, and without. */
const START_WAIT_MS = { held: 1000, none: 5000 };

const REVOKED: Notice = {
  key: "revoked",
  text:
    "Hookyard's gateway no longer accepts this machine's key. The last policy stays in force, hooks that need the " +
    'gateway fail, and events are kept here. Run "hookyard install" with a new key.',
};

export interface PolicyInForce {
  /** As the gateway sent it, but for a policy folder that keeps its last good hooks. */
  sent: DevicePolicy;
  policy: Policy;
  runners: HookRunners;
}

/** All that one connection's device holds while it runs. */
export class InstalledDevice {
  readonly link: GatewayLink;
  readonly sessions: Sessions;
  readonly managed: ManagedSessions;
  readonly guard = new Guard();
  readonly health: MachineHealth;

  /** None without a device key, and then it only relays. */
  readonly #runners: HookRunners | undefined;
  readonly #folders: FolderSwitch | undefined;
  readonly #forwarders: ReturnType<typeof followHooks>;
  #policy: PolicyInForce | undefined;
  #starting: Promise<unknown> | undefined;

  constructor(
    readonly connection: Connection,
    stop: () => void,
  ) {
    const { url, ingestKey, deviceKey } = connection;
    const { warn } = this;
    this.managed = new ManagedSessions(connection);
    this.sessions = new Sessions(connectionPath(connection, "sessions"));
    this.health = new MachineHealth(connection);
    const directory = connectionPath(connection, "link");
    this.link = openGatewayLink({
      url,
      ingestKey,
      deviceKey,
      directory,
      warn,
      changed: () => this.#takePolicy(),
      enforcement: () => this.#folders,
      report: () => this.health.report(this.#runners?.versions.unapprovedIds),
    });
    this.#runners = deviceKey
      ? new HookRunners({
          connection,
          gateway: { url, key: deviceKey },
          isConnected: () => this.link.state === "connected",
          ended: (call, result) => this.#takeBackgroundEnd(call, result),
          warn,
        })
      : undefined;
    const runners = this.#runners;
    this.#folders =
      runners &&
      new FolderSwitch({
        path: connectionPath(connection, "folders"),
        publications: runners.publications,
        enforce: (sent) => this.#enforce(sent, runners),
        report: () => this.reportPause(),
        warn,
      });
    this.#forwarders = followHooks(connection, { isSpoolEmpty: () => this.link.spool.backlog().bytes === 0, stop });

    this.#takePolicy();
    this.reportPause();
    const waitMs = this.#policy ? START_WAIT_MS.held : START_WAIT_MS.none;
    this.#starting = byDeadline(
      this.link.firstAttempt.then(() => this.#folders?.settled),
      Date.now() + waitMs,
    ).then(() => {
      this.#starting = undefined;
    });
  }

  /** None while it is missing or corrupt. */
  get policy(): PolicyInForce | undefined {
    return this.#policy;
  }

  get judge(): DeviceStatus["judge"] {
    return !this.#runners || this.#policy?.sent.settings.judge === "gateway" ? "gateway" : "device";
  }

  /** The hooks may have changed while the device was not running, and its first events should meet the new ones. */
  ready(deadlineAtMs: number): Promise<unknown> | undefined {
    return this.#starting && byDeadline(this.#starting, (Date.now() + deadlineAtMs) / 2);
  }

  lackOfPolicy(): GatewayError {
    const { policy, state } = this.link;
    const lack =
      policy.kind === "corrupt" ? "This machine's copy of the policy is damaged" : "This machine has no policy";
    const cure =
      state === "revoked"
        ? 'the gateway refuses its key. Run "hookyard install" with a new one'
        : `it cannot get one from ${this.connection.url}. Run "hookyard doctor"`;
    return new GatewayError("unavailable", `${lack}, and ${cure}, or "hookyard pause" to work without hooks.`);
  }

  /** What each session's user is to hear once. */
  notices(): Notice[] {
    return this.link.state === "revoked" ? [REVOKED] : [];
  }

  status(): Omit<DeviceStatus, "pid" | "program"> {
    const { policy: held, state, spool } = this.link;
    const { policyFault: fault, policyVersion: wholeVersion } = this.#folders?.standing ?? {};
    const policy = held.kind === "held" ? { kind: held.kind, version: held.policy.version, fault } : held;
    return {
      judge: this.judge,
      link: state,
      policy,
      wholeVersion,
      spool: spool.backlog(),
      isBusy: !!this.#runners?.running,
    };
  }

  reportPause(): void {
    this.link.reportPause((readConnection(connectionId(this.connection)) ?? this.connection).paused);
  }

  /** From another process. While the gateway judges, its answers carry all results but those that a waiter takes. */
  takeResult(sessionId: string, id: string, result: HeldResult): boolean {
    const isOurs = this.judge === "device" || (result.wakes && this.sessions.of(sessionId).canBeWoken);
    if (isOurs) this.sessions.hold(sessionId, id, this.judge === "device" ? result : { ...result, summary: undefined });
    return isOurs;
  }

  readonly warn = (...lines: string[]): void => console.error(new Date().toISOString(), lines.join("\n"));

  close(): void {
    this.#forwarders.stop();
    this.#folders?.close();
    this.#runners?.close();
    this.link.close();
  }

  #takePolicy(): void {
    const { policy: held } = this.link;
    if (held.kind === "held") this.#folders?.follow(held.policy);
  }

  #enforce(sent: DevicePolicy, runners: HookRunners): void {
    const policy = policyOf(sent);
    this.#policy = { sent, policy, runners };
    const hooks = policy.activeHooks(sent.ownerHooks);
    runners.review(hooks);
    this.#forwarders.changed(hooks);
    this.health.watch(hooks.filter((hook) => !runsOnGateway(hook, sent)));
  }

  #takeBackgroundEnd({ callId, sessionId, report = {} }: DeviceCall, result: CallResult): void {
    const { onceHookId, asyncHook } = report;
    const hasSucceeded = result.kind === "process" && result.exitCode === 0;
    if (onceHookId && !hasSucceeded) this.sessions.of(sessionId).reopenOnce(onceHookId);
    const held = asyncHook && FORMATS[asyncHook.dialect].background?.read(asyncHook, result);
    if (held) this.sessions.hold(sessionId, callId, held);
  }
}
