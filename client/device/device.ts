import { hostname } from "node:os";
import { version } from "../../package.json";
import type { MissingScript } from "../../shared/protocol/device.ts";
import {
  type CallFrame,
  type CallResult,
  MAX_REPORTED_APPROVALS,
  type Registration,
  RegistrationSchema,
} from "../../shared/protocol/device-frames.ts";
import { describeFinding, findingsOf } from "../../shared/protocol/errors.ts";
import { isAsync } from "../../shared/protocol/handler.ts";
import { tenantIdIn } from "../../shared/protocol/key-format.ts";
import { Lru } from "../../shared/util/lru.ts";
import type { SettingsSource } from "../agents/conventions.ts";
import { Api } from "../base/api.ts";
import { watchPaths } from "../base/file-watch.ts";
import { Calls, type Run } from "./calls.ts";
import { Commands } from "./commands.ts";
import { DeviceConnection } from "./connection.ts";
import { DeviceError } from "./errors.ts";
import { handOver } from "./hand-over.ts";
import { noteMissingApproved } from "./inspect-approved.ts";
import { type Callback, type LocalHook, ownHooks, registeredForm } from "./local-hook.ts";
import { MissingScripts, missingFile } from "./missing-scripts.ts";
import { loadOwnerHooks, type OwnerSettings } from "./owner-hooks.ts";
import { ownerSocketPath, serveOwnerHooks } from "./owner-socket.ts";
import { Publications } from "./published/publications.ts";
import { type Machine, runCall } from "./runner.ts";
import { Spares } from "./spares.ts";
import { StdioServers } from "./stdio-servers.ts";
import { surroundingsOf } from "./surroundings.ts";
import { TrustStore } from "./trust-store.ts";

/** An event that was matched just before a reload still finds its hook for this long. */
const RETIRED_HOOK_MS = 10_000;
const REMEMBERED_NOTICES = 1000;
const STANDBY_RETRY_MS = 30_000;

export interface DeviceOptions {
  url: string;
  key: string;
  root: string;
  settings: readonly SettingsSource[];
  callbacks?: readonly Callback[] | undefined;
  leaseSeconds?: number | undefined;
  projectTools?: boolean | undefined;
  /** Use the sound hooks of files that have faults. */
  partial?: boolean | undefined;
  /** For an installed device, which takes no lease, and goes on running hooks whatever the gateway says. */
  standby?: { name: string; approvalsChanged(): void };

  registered(registration: Registration, name: string): void;
  lost(error: DeviceError): void;
  warn(...lines: string[]): void;
}

/** A running device: its lease, its hooks and the calls that it has in hand. */
export class RunningDevice {
  /** Resolves when the device has stopped: to the reason, unless `stop` was called without one. */
  readonly ended: Promise<DeviceError | undefined>;
  readonly publications: Publications;

  readonly #options: DeviceOptions;
  readonly #machine: Machine;
  readonly #calls: Calls;
  readonly #cleanUps: (() => void)[];
  /** The hooks of each registration that the gateway may still call, oldest first. */
  readonly #generations = new Map<Registration, Map<string, LocalHook>>();
  readonly #notices = new Lru<string, true>(REMEMBERED_NOTICES);
  #connection: DeviceConnection;
  #reconnect: NodeJS.Timeout | undefined;
  #settings: OwnerSettings;
  #wasRegistered = false;
  #warned = new Set<string>();
  #end: (error: DeviceError | undefined) => void = () => {};

  /** Throws a `DeviceError` if the options or the settings files cannot be used. */
  constructor(options: DeviceOptions) {
    const { key, standby, warn } = options;
    this.#options = options;
    this.ended = new Promise((resolve) => {
      this.#end = resolve;
    });
    this.publications = new Publications(tenantIdIn(key) ?? "", new Api({ url: options.url, key }));
    this.#machine = {
      name: standby?.name ?? "",
      home: { root: options.root, env: { ...process.env }, key },
      trust: new TrustStore(tenantIdIn(key)),
      publications: this.publications,
      missingScripts: new MissingScripts((missing) => this.#tellOfScript(missing)),
      commands: new Commands(new Spares(warn)),
      mcpServers: new StdioServers(),
      projectTools: options.projectTools ?? false,
      ownHook: (id) => [...this.#generations.values()].findLast((hooks) => hooks.has(id))?.get(id),
    };
    this.#calls = new Calls({
      run: (call, run) => this.#runForGateway(call, run),
      send: (frame) => this.#connection.send(frame),
      gatewayNowMs: () => this.#connection.clock.nowMs,
    });

    // Watching starts first, so that no change falls between the reading and the watch.
    const paths = options.settings.map(({ path }) => path);
    this.#cleanUps = [
      watchPaths(paths, () => this.#reloadSettings()),
      this.#machine.trust.watch(() => {
        this.#attempt(() => this.#apply(this.#settings));
        this.#inspectApproved();
        standby?.approvalsChanged();
      }),
    ];
    try {
      this.#settings = this.#load();
      this.#connection = this.#connect();
    } catch (error) {
      for (const cleanUp of this.#cleanUps) cleanUp();
      throw error;
    }
  }

  /** How many hooks it is running for the gateway. */
  get running(): number {
    return this.#calls.size;
  }

  /** Ends every process that it started. The lease stays, so hooks that fail closed go on doing so. */
  stop(reason?: DeviceError): void {
    for (const cleanUp of this.#cleanUps) cleanUp();
    clearTimeout(this.#reconnect);
    this.#connection.stop();
    this.#calls.stopAll();
    this.#machine.commands.spares.clear();
    this.#machine.mcpServers.clear();
    this.#end(reason);
  }

  #connect(): DeviceConnection {
    return new DeviceConnection(this.#options, this.#registrationOf(this.#settings), {
      registered: (accepted, name) => this.#registered(accepted, name),
      changeRefused: (message) =>
        this.#options.warn(`The gateway refused the change, so it does not apply. ${message}`),
      renewed: () => this.#calls.resend(),
      frame: (frame) => this.#calls.receive(frame),
      lost: (error, again) => {
        this.#calls.cancelAwaited();
        if (!again) this.#options.lost(error);
      },
      ended: (error) => (this.#options.standby ? this.#reconnectLater(error) : this.stop(error)),
    });
  }

  /** A revoked key stays so, and a standby that was replaced must not take its place back. */
  #reconnectLater({ reason }: DeviceError): void {
    this.#calls.cancelAwaited();
    if (reason === "revoked" || reason === "replaced") return;
    this.#reconnect = setTimeout(() => {
      this.#connection = this.#connect();
    }, STANDBY_RETRY_MS);
  }

  async #runForGateway(call: CallFrame, run: Run): Promise<CallResult> {
    let isInBackground = false;
    const detach: Run["detach"] = (timeoutMs) => {
      isInBackground = true;
      run.detach(timeoutMs);
    };
    const { target } = call;
    const own = target.kind === "registered" ? this.#machine.ownHook(target.id)?.definition : undefined;
    const definition = target.kind === "tenant" ? (target.latest ?? target.definition) : own;

    const result = await this.run(call, { ...run, detach });
    // A non-blocking command speaks to its session only if it is async.
    const speaks =
      definition && isInBackground && !run.signal.aborted && (!call.background || isAsync(definition.handler));
    return speaks ? handOver(result, definition, call, tenantIdIn(this.#options.key)) : result;
  }

  /** Only the owner can mend what a notice says, and the event's answer may go to someone else, or to nobody. */
  async run(call: CallFrame, run: Run): Promise<CallResult> {
    const result = await runCall(call, run, this.#machine);
    if (result.kind === "failed" && result.notice && !this.#notices.get(result.notice)) {
      this.#notices.set(result.notice, true);
      this.#options.warn(result.notice);
    }
    return result;
  }

  #registered(accepted: Registration, name: string): void {
    const isFirst = !this.#wasRegistered;
    this.#wasRegistered = true;
    this.#machine.name = name;
    this.#calls.resend();

    const registrations = [...this.#generations.keys()];
    const retired = registrations.slice(0, registrations.indexOf(accepted));
    setTimeout(() => {
      for (const registration of retired) this.#generations.delete(registration);
    }, RETIRED_HOOK_MS).unref();
    this.#options.registered(accepted, name);
    if (!isFirst) return;
    this.#inspectApproved();
    if (this.#options.standby) return;
    const path = ownerSocketPath(tenantIdIn(this.#options.key) ?? "", name);
    this.#cleanUps.push(serveOwnerHooks(path, (call, run) => this.run(call, run)));
  }

  /** Finds a missing script before an event does. Only advice, so a failure is left for that event to report. */
  #inspectApproved(): void {
    noteMissingApproved(this.#options, this.#machine).catch(() => {});
  }

  /** The owner reads it here, and the tenant in the list of devices. */
  #tellOfScript(missing: MissingScript | undefined): void {
    if (missing)
      this.#options.warn(`The ${missing.event} hook "${missing.name}" cannot run: ${missing.path} is missing.`);
    this.#attempt(() => this.#connection.change(this.#registrationOf(this.#settings)));
  }

  #reloadSettings(): void {
    const essenceOf = ({ hooks, policy, env }: OwnerSettings): string => JSON.stringify([hooks, policy, env]);
    this.#attempt(() => {
      const settings = this.#load();
      // Claude Code and the forwarders write these files too, mostly without touching a hook.
      if (essenceOf(settings) !== essenceOf(this.#settings)) this.#apply(settings);
    });
  }

  #apply(settings: OwnerSettings): void {
    this.#connection.change(this.#registrationOf(settings));
    this.#settings = settings;
    this.#machine.commands.spares.clear();
    this.#machine.mcpServers.clear();
  }

  #attempt(change: () => void): void {
    try {
      change();
    } catch (error) {
      const lines = error instanceof DeviceError ? [error.message, ...error.details] : [String(error)];
      this.#options.warn("The change does not apply, and the last good hooks stay in force.", ...lines);
    }
  }

  #load(): OwnerSettings {
    const { settings: sources, partial, warn } = this.#options;
    const settings = loadOwnerHooks(sources);
    const { faults } = settings;
    if (faults.length > 0 && !(partial && settings.usable)) {
      const advice = settings.usable ? " Mend them, or pass --partial to run the other hooks." : "";
      throw new DeviceError("refused", `The settings have faults.${advice}`, faults);
    }

    const warnings = [...faults, ...settings.warnings, ...this.#missingPrograms(settings)];
    const news = warnings.filter((warning) => !this.#warned.has(warning));
    if (news.length > 0) warn(...news);
    this.#warned = new Set(warnings);
    return settings;
  }

  #missingPrograms(settings: OwnerSettings): string[] {
    return [...ownHooks(settings, []).values()].flatMap((hook) => {
      const { name, handler } = hook.definition;
      const surroundings = surroundingsOf(hook, { sessionId: "", payload: "" }, undefined, this.#machine.home);
      const program = handler.type === "command" && missingFile(handler, surroundings);
      return program
        ? `${hook.file}: "${name}" starts ${program}, which is not on this device's PATH or in its root.`
        : [];
    });
  }

  #registrationOf(settings: OwnerSettings): Registration {
    const { callbacks = [], leaseSeconds, projectTools, standby } = this.#options;
    const hooks = ownHooks(settings, callbacks);
    const { data: registration, error } = RegistrationSchema.safeParse({
      leaseSeconds,
      projectTools,
      standby: standby && true,
      missingScripts: this.#machine.missingScripts.all,
      hooks: Array.from(hooks.values(), registeredForm),
      approvals: this.#machine.trust.digests().slice(0, MAX_REPORTED_APPROVALS),
      client: { version, hostname: hostname(), platform: process.platform },
    });
    if (error) throw new DeviceError("refused", `${findingsOf(error).map(describeFinding).join(". ")}.`);

    this.#generations.set(registration, hooks);
    return registration;
  }
}
