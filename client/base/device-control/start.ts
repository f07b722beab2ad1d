import { createHmac } from "node:crypto";
import { once } from "node:events";
import { statSync } from "node:fs";
import { connect } from "node:net";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import {
  type Connection,
  type ConnectionRef,
  connectionFolder,
  connectionId,
  connectionPath,
  readConnection,
  saveConnection,
} from "../connections.ts";
import {
  callDevice,
  DEVICE_NODE_OPTIONS,
  DEVICE_PROGRAM,
  type DeviceStatus,
  portHolder,
  ROUTES,
} from "../front-door.ts";
import { nodeCommand } from "../node-command.ts";
import { homePath } from "../profile.ts";
import { LISTENING_FD, type Service, serverPid, setCommand, stopRestarting, supervise } from "../supervisor.ts";

/** Below the ports that systems hand out for outgoing connections, and clear of those that developers favour. */
const PORTS = { first: 21_000, count: 4000 };
const START_TIMEOUT_MS = 40_000;
const MAX_STARTS = 3;
const POLL_MS = 25;
/** A device that is restarting can fail to answer once, and one that hangs answers again once it has been killed. */
const DOUBTS = { beforeKilling: 2, beforeMoving: 3 };

/** The device outlives the session or command that starts it, and must not keep that one's keys or project. */
const INHERITED =
  /^(PATH|HOME|USER|LOGNAME|SHELL|LANG|LC_\w+|TZ|TMPDIR|XDG_\w+|\w+_CONFIG_DIR|(CODEX|GEMINI_CLI|COPILOT)_HOME|(HTTPS?|NO)_PROXY|NODE_EXTRA_CA_CERTS|SSL_CERT_\w+|SYSTEMROOT|COMSPEC|PATHEXT|USERPROFILE|(LOCAL)?APPDATA|TE?MP)$/i;

export interface ReadyDevice {
  /** Its port and token are new if another program had taken the port. */
  connection: Connection;
  status: DeviceStatus;
}

/** Returns once the connection's port is held by its own device, of the build in the folder `programs`. */
export async function ensureDevice(ref: ConnectionRef, programs: string): Promise<ReadyDevice> {
  let [starts, doubts] = [0, 0];
  let replacedPid: number | undefined;

  for (const untilMs = Date.now() + START_TIMEOUT_MS; Date.now() < untilMs; ) {
    const connection = readConnection(connectionId(ref));
    if (!connection)
      throw new Error(`${connectionPath(ref, "record")} is missing or damaged. Run "hookyard install" again.`);
    const holder = await portHolder(connection);

    if (holder === "device") {
      const status = await statusOf(connection);
      if (status && runsBuild(status, programs)) return { connection, status };
      if (status && status.pid !== replacedPid) await restartDevice(connection, programs);
      replacedPid = status?.pid;
    } else if (holder === "nobody") {
      if (++starts > MAX_STARTS) break;
      doubts = 0;
      if (await supervise(serviceOf(connection, programs))) continue;
    } else if (++doubts === DOUBTS.beforeKilling) {
      await killIfAlive(connection);
    } else if (doubts === DOUBTS.beforeMoving) {
      moveToNextPort(connection);
      doubts = 0;
    }
    await sleep(POLL_MS);
  }
  throw new Error(`The device does not start. ${connectionPath(ref, "log")} may say why.`);
}

/** The device answers the events in hand, and its supervisor starts the next. Expects the port to be the device's. */
export async function restartDevice(connection: Connection, programs: string): Promise<void> {
  setCommand(serviceOf(connection, programs));
  await callDevice(connection, ROUTES.stop, { method: "POST" }).catch(() => {});
}

/** Nothing if the device ended before it answered. Expects the port to be the device's. */
export function statusOf(connection: Connection): Promise<DeviceStatus | undefined> {
  return callDevice(connection, ROUTES.status)
    .then(({ body }) => JSON.parse(body))
    .catch(() => undefined);
}

/** It is derived and not drawn, so that two sessions which start at once agree on it without a lock. */
export function nextDoor(ingestKey: string, previousToken = ""): Pick<Connection, "port" | "token"> {
  const digest = (use: string): Buffer =>
    createHmac("sha256", ingestKey).update(`${use} ${homePath()} ${previousToken}`).digest();
  return { port: PORTS.first + (digest("port").readUInt32BE() % PORTS.count), token: digest("token").toString("hex") };
}

/** The token changes too, since running sessions may have sent it to whoever holds the port. */
function moveToNextPort(connection: Connection): void {
  if (readConnection(connectionId(connection))?.token !== connection.token) return;
  stopRestarting({ folder: connectionFolder(connection), port: connection.port });
  saveConnection({ ...connection, ...nextDoor(connection.ingestKey, connection.token) });
}

/** Only a live device keeps its socket open, so the recorded process id is then sure to be its own. */
async function killIfAlive(connection: Connection): Promise<void> {
  const socket = connect(connectionPath(connection, "socket"));
  try {
    await once(socket, "connect");
    const pid = serverPid({ folder: connectionFolder(connection) });
    if (pid) process.kill(pid, "SIGKILL");
  } catch {
    // There is no device to kill.
  } finally {
    socket.destroy();
  }
}

export function deviceEnvironment(): Record<string, string> {
  const variables = Object.entries(process.env).filter(([name]) => INHERITED.test(name));
  return Object.fromEntries(variables) as Record<string, string>;
}

function runsBuild({ program }: DeviceStatus, programs: string): boolean {
  const path = join(programs, DEVICE_PROGRAM);
  return program.path === path && program.modifiedAtMs === statSync(path).mtimeMs;
}

function serviceOf(connection: Connection, programs: string): Service {
  const descriptor = process.platform === "win32" ? [] : [String(LISTENING_FD)];
  const program = [join(programs, DEVICE_PROGRAM), homePath(), connectionId(connection)];
  return {
    folder: connectionFolder(connection),
    log: connectionPath(connection, "log"),
    port: connection.port,
    command: nodeCommand(...DEVICE_NODE_OPTIONS, ...program, ...descriptor),
    env: deviceEnvironment(),
  };
}
