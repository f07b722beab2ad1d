import { HandlerError } from "../../shared/core/handlers/handler-error.ts";
import { fillInput } from "../../shared/core/handlers/mcp-tool/input.ts";
import { replyOfTool } from "../../shared/core/handlers/mcp-tool/result.ts";
import type { CallFrame, CallResult } from "../../shared/protocol/device-frames.ts";
import { JsonDocument } from "../../shared/protocol/document.ts";
import type { HandlerOf } from "../../shared/protocol/handler.ts";
import { CONVENTIONS } from "../agents/index.ts";
import type { Launch } from "./hook-process.ts";
import type { StdioServer } from "./stdio-server.ts";

/** @limit Devices: MCP servers that are kept running */
const MAX_SERVERS = 16;
const IDLE_MS = 600_000;

interface Running {
  server: StdioServer;
  expiry: NodeJS.Timeout;
}

/** The MCP servers that hooks start on this machine: one for each command and session, kept for the next event. */
export class StdioServers {
  /** The least recently used first. */
  readonly #running = new Map<string, Running>();

  async call(
    handler: HandlerOf<"mcp_tool">,
    launch: Launch,
    call: CallFrame,
    signal: AbortSignal,
  ): Promise<CallResult> {
    // The MCP library is large, and most devices never need it.
    const { StdioServer } = await import("./stdio-server.ts");
    try {
      const input = fillInput(handler.input ?? {}, JsonDocument.stored(Buffer.from(call.payload)));
      const key = JSON.stringify([
        launch.file,
        launch.args,
        launch.env[CONVENTIONS.pluginRootVariable],
        call.sender,
        call.sessionId,
      ]);
      const known = this.#remove(key);
      const server = known?.isUsable ? known : new StdioServer(handler.server, launch);
      this.#running.set(key, { server, expiry: setTimeout(() => this.#remove(key)?.retire(), IDLE_MS).unref() });

      const [oldest = ""] = this.#running.keys();
      if (this.#running.size > MAX_SERVERS) this.#remove(oldest)?.retire();
      return replyOfTool(await server.callTool(handler.tool, input, signal), handler.tool);
    } catch (error) {
      if (error instanceof HandlerError) return error.failure;
      throw error;
    }
  }

  /** A server whose approval was withdrawn must not go on running. */
  clear(): void {
    for (const key of this.#running.keys()) this.#remove(key)?.retire();
  }

  #remove(key: string): StdioServer | undefined {
    const running = this.#running.get(key);
    this.#running.delete(key);
    clearTimeout(running?.expiry);
    return running?.server;
  }
}
