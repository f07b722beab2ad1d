import { spawnSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { connect } from "node:net";
import { join } from "node:path";
import type { Connection } from "../../client/base/connections.ts";
import { callDevice, type DeviceStatus, portHolder, ROUTES } from "../../client/base/front-door.ts";
import { serverPid } from "../../client/base/supervisor.ts";
import { until } from "./wait.ts";

/** A device that `install` set up in a scratch home. It is no child of the test, so it is found by its files. */
class SupervisedDevice {
  constructor(readonly folder: string) {}

  get connection(): Connection {
    return JSON.parse(readFileSync(join(this.folder, "connection.json"), "utf8"));
  }

  /** Nothing unless it runs, even if another process has its number by now. */
  get pid() {
    const pid = serverPid(this);
    // On a small disk, the device knows its folder by another path.
    const args = this.folder.replace(/^\/proc\/\d+\/root/, "").replace("/connections/", " ");
    return pid && describe(pid, "args").includes(args) ? pid : undefined;
  }

  /** Nothing if the device is not running. */
  async status(): Promise<DeviceStatus | undefined> {
    const { connection } = this;
    if ((await portHolder(connection)) !== "device") return undefined;
    return JSON.parse((await callDevice(connection, ROUTES.status)).body);
  }

  /** Its supervisor starts it again. */
  async kill() {
    const pid = await until(() => this.pid, "the device to run");
    process.kill(pid, "SIGKILL");
    await until(() => this.pid !== pid, "the device to end");
  }

  /** The device goes on, with nothing to start it again. */
  async killSupervisor() {
    process.kill(await this.#group(), "SIGKILL");
  }

  /** The two are a process group of their own. */
  async killWithSupervisor() {
    process.kill(-(await this.#group()), "SIGKILL");
    await until(() => this.pid === undefined, "the device to end");
    // A process loses its name before it closes its sockets.
    await until(() => isClosed(this.connection.port), "the device's port to close");
  }

  /** Never 0, which a device that has just ended would give, and which `kill` takes for the test's own group. */
  #group() {
    return until(() => {
      const { pid } = this;
      return pid && Number(describe(pid, "pgid"));
    }, "the device to run");
  }

  stop() {
    for (const name of readdirSync(this.folder)) if (name.endsWith(".sh")) rmSync(join(this.folder, name));
    const { pid } = this;
    if (pid) process.kill(pid, "SIGKILL");
  }
}

export function devicesIn(home: string) {
  const folder = join(home, ".hookyard/connections");
  return (existsSync(folder) ? readdirSync(folder) : []).map((id) => new SupervisedDevice(join(folder, id)));
}

/** The device of a home that has one. */
export function deviceIn(home: string) {
  const [device, ...more] = devicesIn(home);
  if (!device || more.length > 0) throw new Error(`${home} does not have exactly one device.`);
  return device;
}

function isClosed(port: number) {
  const socket = connect(port, "127.0.0.1");
  return once(socket, "connect")
    .then(
      () => false,
      ({ code }) => code === "ECONNREFUSED",
    )
    .finally(() => socket.destroy());
}

function describe(pid: number, field: string) {
  return spawnSync("ps", ["-ww", "-o", `${field}=`, "-p", String(pid)], { encoding: "utf8" }).stdout;
}
