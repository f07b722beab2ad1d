import { createHash } from "node:crypto";
import { once } from "node:events";
import { existsSync, mkdirSync, mkdtempSync, readdirSync, realpathSync, rmSync, statSync } from "node:fs";
import { connect, createServer, type Server } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { hasCode, readFileIfPresent, writePrivateFile } from "../base/files.ts";
import { newSecret } from "./secrets.ts";

/** macOS allows a socket's path 104 bytes, and Linux 108. */
const MAX_SOCKET_PATH_BYTES = 100;
const SOCKET_NAME_BYTES = 10;

/** The folder that holds everything a local gateway keeps. One gateway has it at a time. */
export class DataDir {
  /** The Durable Objects' databases. */
  readonly objects: string;
  #socketsDir: string | undefined;

  private constructor(
    readonly path: string,
    private readonly lock: Server,
  ) {
    this.objects = join(path, "objects");
  }

  static async open(path: string): Promise<DataDir> {
    if (statSync(path, { throwIfNoEntry: false })?.isDirectory() === false) {
      throw new Error(`${path} is not a folder. Choose another with --data.`);
    }
    mkdirSync(path, { recursive: true, mode: 0o700 });
    return new DataDir(path, await takeLock(realpathSync(path)));
  }

  encryptionKey(): string {
    // A new key would leave every stored secret and issued key unreadable.
    const file = join(this.path, "encryption-key");
    if (existsSync(this.objects) && !existsSync(file)) {
      throw new Error(
        `${file} is missing, and the data beside it cannot be read without it. Restore it from a backup.`,
      );
    }

    const key = this.#secret("encryption-key");
    mkdirSync(this.objects, { recursive: true, mode: 0o700 });
    return key;
  }

  retiredKeys(): string[] {
    return readFileIfPresent(join(this.path, "retired-keys"))?.match(/\S.*\S/g) ?? [];
  }

  /** The old key is saved first, so that the data opens wherever this breaks off. */
  replaceEncryptionKey(): void {
    writePrivateFile(join(this.path, "retired-keys"), `${[this.encryptionKey(), ...this.retiredKeys()].join("\n")}\n`);
    writePrivateFile(join(this.path, "encryption-key"), `${newSecret()}\n`);
  }

  operatorToken(): string {
    return this.#secret("operator-token");
  }

  /** An empty folder that only this user can open, whose path leaves room for a socket's short name. */
  socketsDir(): string {
    this.#removeSockets();
    const inside = join(this.path, "sockets");
    // A gateway that was killed leaves its sockets behind. Anything else of that name is the user's.
    if (holdsOnlySockets(inside)) rmSync(inside, { recursive: true });
    const fits = !existsSync(inside) && Buffer.byteLength(inside) + SOCKET_NAME_BYTES <= MAX_SOCKET_PATH_BYTES;
    if (fits) mkdirSync(inside, { mode: 0o700 });
    this.#socketsDir = fits ? inside : mkdtempSync(join(tmpdir(), "hookyard-"));
    return this.#socketsDir;
  }

  release(): void {
    this.#removeSockets();
    this.lock.close();
  }

  #removeSockets(): void {
    if (this.#socketsDir) rmSync(this.#socketsDir, { recursive: true, force: true });
  }

  #secret(name: string): string {
    const file = join(this.path, name);
    const saved = readFileIfPresent(file)?.trim();
    if (saved === "") throw new Error(`${file} is empty. Restore it from a backup.`);
    if (saved !== undefined) return saved;

    const secret = newSecret();
    writePrivateFile(file, `${secret}\n`);
    return secret;
  }
}

function holdsOnlySockets(path: string): boolean {
  if (!statSync(path, { throwIfNoEntry: false })?.isDirectory()) return false;
  return readdirSync(path, { withFileTypes: true }).every((entry) => entry.isSocket());
}

/** The lock is a listening socket because, unlike a process id in a file, it cannot outlive its owner. */
async function takeLock(dir: string): Promise<Server> {
  const address = lockAddress(dir);
  const listen = async (): Promise<Server> => {
    const server = createServer((socket) => socket.destroy()).listen(address);
    await once(server, "listening");
    return server.unref();
  };

  try {
    return await listen();
  } catch (error) {
    if (!hasCode(error, "EADDRINUSE")) throw error;
    if (await answers(address)) {
      throw new Error(`Another gateway is using ${dir}. Stop it, or choose another folder with --data.`);
    }
    rmSync(address, { force: true });
    return listen();
  }
}

function lockAddress(dir: string): string {
  const name = `hookyard-${createHash("sha256").update(dir).digest("hex").slice(0, 24)}`;
  if (process.platform === "win32") return `\\\\.\\pipe\\${name}`;

  const inside = join(dir, "lock");
  return Buffer.byteLength(inside) <= MAX_SOCKET_PATH_BYTES ? inside : join(tmpdir(), name);
}

function answers(address: string): Promise<boolean> {
  const socket = connect(address);
  return once(socket, "connect")
    .then(
      () => true,
      () => false,
    )
    .finally(() => socket.destroy());
}
