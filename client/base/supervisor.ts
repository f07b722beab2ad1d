import { spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, openSync, rmSync, statSync } from "node:fs";
import { createServer, type Server } from "node:net";
import { join, parse } from "node:path";
import { hasCode, readFileIfPresent, writePrivateFile } from "./files.ts";
import { quote } from "./quote.ts";

// A supervisor is a shell loop that holds a listening socket and runs a server on it, again whenever that ends. It
// accepts nothing itself, so a connection that comes during a restart waits for the next server. A shell takes 1 MB
// of memory, where another Node would take 40.

/** The descriptor on which the server finds its socket. */
export const LISTENING_FD = 3;

const MAX_LOG_BYTES = 2 ** 20;
const MAX_QUICK_ENDS = 10;
const QUICK_SECONDS = 10;

/** `$0` is the script that runs the server. One that cannot start must free the port, or its callers would hang. */
const LOOP = `
ends=0
while [ -e "$0" ] && [ $ends -lt ${MAX_QUICK_ENDS} ]; do
  started=$(date +%s)
  /bin/sh "$0"
  [ $(($(date +%s) - started)) -lt ${QUICK_SECONDS} ] && ends=$((ends + 1)) || ends=0
done`;

export interface Service {
  /** Holds the supervisor's own files. */
  folder: string;
  log: string;
  port: number;
  command: string[];
  env: Record<string, string>;
}

/**
 * Starts a supervisor that outlives this process. The port is the lock, so it returns false if anything holds that.
 * Windows cannot pass a socket on: there the server runs alone, and has to listen by itself.
 */
export async function supervise(service: Service): Promise<boolean> {
  setCommand(service);
  const socket = createServer().listen(service.port, "127.0.0.1");
  try {
    await once(socket, "listening");
  } catch (error) {
    if (hasCode(error, "EADDRINUSE") || hasCode(error, "EACCES")) return false;
    throw error;
  }

  // Nothing is awaited from here to the close, so this process accepts no connection.
  if (process.platform === "win32") {
    socket.close();
    startDetached(service.command, service, []);
  } else {
    startDetached(["/bin/sh", "-c", LOOP, scriptOf(service)], service, [descriptorOf(socket)]);
    socket.close();
  }
  return true;
}

/** A running supervisor uses it from its next restart on, so an upgrade never frees the port. */
export function setCommand(service: Service): void {
  // A server must start on a full disk too, so the process id is written in place, and the script only if it differs.
  const notePid = `printf '%-10s\\n' $$ 1<>${quote(pidFileOf(service))}`;
  const script = `${notePid}\nexec ${service.command.map(quote).join(" ")}\n`;
  if (readFileIfPresent(scriptOf(service)) !== script) writePrivateFile(scriptOf(service), script);
}

/** The supervisor will end with its server. */
export function stopRestarting(service: Pick<Service, "folder" | "port">): void {
  rmSync(scriptOf(service), { force: true });
}

/** Of the latest server. Once that has ended, another process may have its number. */
export function serverPid(service: Pick<Service, "folder">): number | undefined {
  return Number(readFileIfPresent(pidFileOf(service))) || undefined;
}

function scriptOf({ folder, port }: Pick<Service, "folder" | "port">): string {
  return join(folder, `run-${port}.sh`);
}

function pidFileOf({ folder }: Pick<Service, "folder">): string {
  return join(folder, "pid");
}

/** Node has no public way to give a listening socket to a program that is not Node. */
function descriptorOf(server: Server): number {
  return (server as Server & { _handle: { fd: number } })._handle.fd;
}

function startDetached([file = "", ...args]: string[], { folder, log, env }: Service, descriptors: number[]): void {
  if ((statSync(log, { throwIfNoEntry: false })?.size ?? 0) > MAX_LOG_BYTES) rmSync(log);
  const output = openSync(log, "a", 0o600);

  // At the root, so that it keeps no project's folder or disk in use.
  const options = { cwd: parse(folder).root, env, detached: true, windowsHide: true };
  spawn(file, args, { ...options, stdio: ["ignore", output, output, ...descriptors] }).unref();
  closeSync(output);
}
