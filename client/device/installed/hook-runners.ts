import { homedir } from "node:os";
import * as z from "zod";
import { callApproved } from "../../../shared/core/handlers/device/approved-call.ts";
import type { HandlerPorts } from "../../../shared/core/handlers/handler.ts";
import { type ApprovalRequest, ApprovalRequestSchema } from "../../../shared/protocol/device.ts";
import type { Hook } from "../../../shared/protocol/hook.ts";
import { failed } from "../../../shared/protocol/outcome.ts";
import { byDeadline, TIMED_OUT } from "../../../shared/util/deadline.ts";
import { logFailure } from "../../../shared/util/log.ts";
import { Api } from "../../base/api.ts";
import { type Connection, connectionPath } from "../../base/connections.ts";
import type { Profile } from "../../base/profile.ts";
import { Calls } from "../calls.ts";
import { RunningDevice } from "../device.ts";
import type { Publications } from "../published/publications.ts";
import { TrustStore } from "../trust-store.ts";
import { ApprovedVersions } from "./approved-versions.ts";
import { type BackgroundEnd, Caller } from "./caller.ts";
import { OwnerClient } from "./owner-client.ts";

type Runner = HandlerPorts["devices"];

/** An event may be waiting for the answer. */
const LOOKUP_TIMEOUT_MS = 2000;

export interface RunnerOptions {
  connection: Connection;
  /** With the device key. */
  gateway: Profile;
  isConnected(): boolean;
  ended: BackgroundEnd;
  warn(...lines: string[]): void;
}

/** Runs hooks on this machine: for the device's own judging, and as a standby on the lease for the gateway's. */
export class HookRunners {
  readonly versions: ApprovedVersions;
  /** Runs the tenant's hooks in this process, each in the version that was approved. */
  readonly tenantRunner: Runner;

  readonly #options: RunnerOptions;
  readonly #standby: RunningDevice;
  readonly #calls: Calls;
  readonly #caller: Caller;
  readonly #owner: OwnerClient;
  #hooks: readonly Hook[] = [];

  constructor(options: RunnerOptions) {
    const { connection, gateway, ended, warn } = options;
    const trust = new TrustStore(connection.tenantId);
    this.#options = options;
    this.#owner = new OwnerClient(connection.tenantId, ended);
    this.versions = new ApprovedVersions(connectionPath(connection, "versions"), trust, () => this.#askGateway());
    this.#standby = new RunningDevice({
      ...gateway,
      standby: { name: connection.name ?? "", approvalsChanged: () => this.review() },
      root: homedir(),
      settings: [],
      registered: () => this.review(),
      lost: () => {},
      warn,
    });

    this.#calls = new Calls({
      run: (call, run) => this.#standby.run(call, run),
      send: (frame) => this.#caller.receive(frame),
      gatewayNowMs: Date.now,
    });
    this.#caller = new Caller((frame) => this.#calls.receive(frame), ended);
    this.tenantRunner = {
      ...this.#caller.asDevices(),
      call: (_device, call) => callApproved(call, this.versions.approvals, (version) => this.#caller.call(version)),
    };
  }

  /** How many hooks it is running, for the device's own judging or the gateway's. */
  get running(): number {
    return this.#calls.size + this.#standby.running;
  }

  get publications(): Publications {
    return this.#standby.publications;
  }

  /** Runs the owner's hooks in the process that registered them, if that is on this machine. */
  async ownerRunner(name: string): Promise<Runner | undefined> {
    const caller = await this.#owner.connect(name);
    return caller?.asDevices();
  }

  review(hooks: readonly Hook[] = this.#hooks): void {
    this.#hooks = hooks;
    this.versions.review(hooks).catch((error) => logFailure("device.approvals_unread", {}, error));
  }

  /** Ends every process that it started. */
  close(): void {
    this.#calls.stopAll();
    this.#caller.failAll(failed("device_offline", "The device stopped."));
    this.#standby.stop();
  }

  async #askGateway(): Promise<ApprovalRequest[]> {
    const { gateway, isConnected } = this.#options;
    if (!isConnected()) return [];
    const listed = new Api(gateway)
      .list("/v1/device/approvals")
      .then((list) => z.array(ApprovalRequestSchema).parse(list));
    const requests = await byDeadline(listed, Date.now() + LOOKUP_TIMEOUT_MS).catch(() => []);
    return requests === TIMED_OUT ? [] : requests;
  }
}
