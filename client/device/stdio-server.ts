import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { once } from "node:events";
import {
  type CallToolResult,
  Client,
  ReadBuffer,
  serializeMessage,
  type Transport,
} from "@modelcontextprotocol/client";
import { HandlerError } from "../../shared/core/handlers/handler-error.ts";
import { messageOf } from "../../shared/protocol/errors.ts";
import { MAX_HOOK_TIMEOUT_MS } from "../../shared/protocol/limits.ts";
import { MCP_CONNECT_TIMEOUT_MS } from "../../shared/protocol/model.ts";
import { ellipsize } from "../../shared/util/text.ts";
import type { Launch } from "./hook-process.ts";
import { Reaper } from "./reaper.ts";

const STDERR_CHARS = 500;
/** A server is to end when its input does. One that takes longer is killed, with all that it started. */
const END_GRACE_MS = 2000;

const reaper = new Reaper();

/** One running MCP server. It starts at once, and calls wait for its handshake. */
export class StdioServer {
  readonly #client = new Client({ name: "hookyard", version: "1" });
  readonly #child: ChildProcessWithoutNullStreams;
  readonly #connected: Promise<void>;
  #stderr = "";
  #calls = 0;
  #isRetired = false;

  constructor(
    private readonly name: string,
    { file, args, cwd, env }: Launch,
  ) {
    this.#child = spawn(file, args, { cwd, env, detached: process.platform !== "win32", windowsHide: true });
    const { pid, stdin, stderr } = this.#child;
    if (pid) reaper.watch(pid);
    stdin.on("error", () => {});
    stderr.setEncoding("utf8").on("data", (text) => {
      this.#stderr = (this.#stderr + text).slice(-STDERR_CHARS);
    });
    this.#child.on("close", () => {
      this.#isRetired = true;
      if (pid) reaper.forget(pid);
    });

    this.#connected = this.#client.connect(transportOver(this.#child), { timeout: MCP_CONNECT_TIMEOUT_MS });
    this.#connected.catch(() => this.retire());
  }

  get isUsable(): boolean {
    return !this.#isRetired;
  }

  /** Throws a `HandlerError`. */
  async callTool(name: string, input: Record<string, unknown>, signal: AbortSignal): Promise<CallToolResult> {
    this.#calls++;
    let isConnected = false;
    try {
      await this.#connected;
      isConnected = true;
      return await this.#client.callTool({ name, arguments: input }, { signal, timeout: MAX_HOOK_TIMEOUT_MS });
    } catch (error) {
      const cause = `${ellipsize(messageOf(error), STDERR_CHARS)} ${isConnected ? "" : this.#stderr}`.trim();
      const server = `The MCP server "${this.name}"`;
      throw isConnected
        ? new HandlerError("tool_error", `${server} failed: ${cause}`)
        : new HandlerError("not_started", `${server} did not start: ${cause}`);
    } finally {
      this.#calls--;
      if (this.#isRetired) this.retire();
    }
  }

  /** Ends it, once the calls in hand have ended. */
  retire(): void {
    this.#isRetired = true;
    if (this.#calls === 0) void this.#client.close();
  }
}

/** The library's own transport would start the process itself, out of the reaper's sight. */
function transportOver(child: ChildProcessWithoutNullStreams): Transport {
  const buffer = new ReadBuffer();
  const transport: Transport = {
    async start() {
      child.on("close", () => transport.onclose?.());
      child.stdout.on("data", (chunk: Buffer) => {
        try {
          buffer.append(chunk);
          for (let message = buffer.readMessage(); message; message = buffer.readMessage()) {
            transport.onmessage?.(message);
          }
        } catch {
          // What it wrote is too large or is not MCP, so no later answer could be trusted.
          killGroup(child);
        }
      });
      await once(child, "spawn");
    },
    send: async (message) => void child.stdin.write(serializeMessage(message)),
    async close() {
      child.stdin.end();
      const timer = setTimeout(() => killGroup(child), END_GRACE_MS).unref();
      child.on("close", () => clearTimeout(timer));
    },
  };
  return transport;
}

function killGroup({ pid, stdout }: ChildProcessWithoutNullStreams): void {
  try {
    // Once its output has closed the group may be gone, and its number another's.
    if (pid && !stdout.closed) process.kill(process.platform === "win32" ? pid : -pid, "SIGKILL");
  } catch {
    // It has just ended.
  }
}
