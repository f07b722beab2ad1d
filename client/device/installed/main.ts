import { readConnection } from "../../base/connections.ts";
import { FrontDoor, listenOnPort } from "./front-door.ts";
import { InstalledDevice } from "./installed-device.ts";

// The program that `install` starts for each connection. Its contract is in base/front-door.ts.

const STOP_SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;

// Its log is a file. On a full disk a line is lost, and the device goes on.
for (const stream of [process.stdout, process.stderr]) stream.on("error", () => {});

const [home, id = "", descriptor] = process.argv.slice(2);
process.env.HOOKYARD_HOME = home;

const connection = readConnection(id);
if (!connection) {
  console.error(`${home} has no connection ${id}. Run "hookyard install".`);
  process.exit(0);
}

// The port comes first, since holding it is what keeps a second device away from this one's files.
const server = await listenOnPort(connection, descriptor === undefined ? undefined : Number(descriptor));
const device = new InstalledDevice(connection, stop);
const door = new FrontDoor(server, device, stop);
for (const signal of STOP_SIGNALS) process.on(signal, stop);

async function stop(): Promise<void> {
  await door.close();
  device.close();
  process.exit(0);
}
