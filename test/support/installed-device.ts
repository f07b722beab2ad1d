import { randomUUID } from "node:crypto";
import { dirname, join } from "node:path";
import type { TestContext } from "vitest";
import { type Connection, connectionId } from "../../client/base/connections.ts";
import { writePrivateFile } from "../../client/base/files.ts";
import {
  DEVICE_NODE_OPTIONS,
  DEVICE_PROGRAM,
  type DeviceStatus,
  doorUrl,
  portHolder,
  ROUTES,
} from "../../client/base/front-door.ts";
import { findEvent } from "../../shared/core/formats/events.ts";
import { CLI, type CliOptions, Program } from "./cli.ts";
import { type DeviceOptions, prepareDevice } from "./device.ts";
import { sharedGateway } from "./gateway.ts";
import { PAYLOAD_NAMES, payload } from "./payloads.ts";
import { reservePort } from "./ports.ts";
import { deviceIn } from "./supervised.ts";
import { type CallOptions, call, type TestTenant } from "./tenant.ts";
import { until } from "./wait.ts";

export interface InstalledOptions extends DeviceOptions {
  /** Where the device finds its gateway, if not at the tenant's own URL. */
  url?: string;
  /** With no device key it only relays. */
  ingestOnly?: boolean;
}

export type TestInstalledDevice = Awaited<ReturnType<typeof prepareInstalled>>;

/** A running installed device, with no supervisor and no forwarders. It stops when the test ends. */
export async function installedFor(
  { onTestFinished }: Pick<TestContext, "onTestFinished">,
  given?: TestTenant,
  options?: InstalledOptions,
) {
  const tenant = given ?? (await sharedGateway().tenant());
  const device = await prepareInstalled(tenant, options);
  onTestFinished(() => device.stop());
  await device.start();
  return { tenant, device };
}

/** Runs the device of a home that has one, with no supervisor. */
export async function startIn(home: string, env?: CliOptions["env"]) {
  const { connection } = deviceIn(home);
  const program = launch(connection, { home, env });
  await untilUp(connection, program);
  return { program, send: senderTo(connection) };
}

function launch(connection: Connection, options: CliOptions & { home: string }) {
  const args = [join(dirname(CLI), DEVICE_PROGRAM), join(options.home, ".hookyard"), connectionId(connection)];
  return new Program([...DEVICE_NODE_OPTIONS, ...args], options);
}

function untilUp(connection: Connection, program: Program) {
  const isUp = async () => (await portHolder(connection)) === "device";
  return until(isUp, () => `the device's port. It said: ${program.stderr}`);
}

/** Without a body, what it returns sends the recorded payload of that name. */
function senderTo(connection: Connection) {
  return (event: string, body?: unknown, more?: CallOptions) => {
    const named = event.replace(/\..*/, "");
    const sent = body ?? (PAYLOAD_NAMES.includes(event) ? payload(event) : {});
    const url = `${doorUrl(connection)}${ROUTES.events}${findEvent(named)?.dialect}/${named}`;
    return call(url, "POST", sent, { key: connection.token, ...more });
  };
}

/** The keys and files of an installed device. `owner` is a `hookyard device` of the same name and home, not started. */
export async function prepareInstalled(tenant: TestTenant, options: InstalledOptions = {}) {
  const { url = tenant.url, ingestOnly } = options;
  const owner = await prepareDevice(tenant, { ...options, env: { HOOKYARD_URL: url, ...options.env } });
  const { home, name, ingestKey } = owner;
  const connection: Connection = {
    url,
    tenantId: tenant.id,
    name,
    ingestKey,
    deviceKey: ingestOnly ? undefined : owner.key,
    token: randomUUID(),
    port: await reservePort(),
    paused: false,
  };
  const state = join(home, ".hookyard");
  const folder = join(state, "connections", connectionId(connection));
  const save = (change?: Partial<Connection>) =>
    writePrivateFile(join(folder, "connection.json"), JSON.stringify({ ...connection, ...change }));
  save();
  const started: Program[] = [];

  const device = {
    connection,
    owner,
    home,
    folder,
    save,
    url: doorUrl(connection),
    get program() {
      return started.at(-1) as Program;
    },
    /** Waits for its port, and not for its policy. */
    async start() {
      const program = launch(connection, { home, env: options.env, under: options.under });
      started.push(program);
      await untilUp(connection, program);
    },
    async stop(signal?: NodeJS.Signals) {
      await Promise.all([owner.stop(), ...started.map((program) => program.stop(signal))]);
    },
    async restart() {
      await device.program.stop("SIGKILL");
      await device.start();
    },
    /** As `hookyard device trust --digest` would, without its process. */
    approve(digests: string[]) {
      const approval = JSON.stringify({ approvedAt: new Date().toISOString() });
      for (const digest of digests) writePrivateFile(join(state, "trust", tenant.id, `${digest}.json`), approval);
    },
    request: (method: string, path: string, body?: unknown, more?: CallOptions) =>
      call(device.url + path, method, body, { key: connection.token, ...more }),
    send: senderTo(connection),
    status: async (): Promise<DeviceStatus> => (await device.request("GET", ROUTES.status)).json,
    /** Waits for the link to be in one of these states. */
    linkIs: (...states: DeviceStatus["link"][]) =>
      until(async () => states.includes((await device.status()).link), `a link that is ${states}`),
  };
  return device;
}
