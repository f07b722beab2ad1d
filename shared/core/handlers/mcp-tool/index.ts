import type { CallToolResult } from "@modelcontextprotocol/client";
import { missingMessage } from "../../../protocol/health.ts";
import { BACKGROUND_TIMEOUT_MS } from "../../../protocol/limits.ts";
import { MCP_CONNECT_TIMEOUT_MS, type McpServer } from "../../../protocol/model.ts";
import { failed, skipped } from "../../../protocol/outcome.ts";
import type { Clock } from "../../../util/clock.ts";
import { ellipsize } from "../../../util/text.ts";
import type { HandlerResult, HookCall } from "../../engine/call.ts";
import { addressFault } from "../../network/address.ts";
import { mcpOwner, networkFor } from "../../network/saved-urls.ts";
import { runOnDevice } from "../device/call.ts";
import type { HandlerContext, HandlerKind } from "../handler.ts";
import { HandlerError } from "../handler-error.ts";
import { expandHeaders } from "../http/headers.ts";
import type { Endpoint, Handshake } from "../sdk/mcp-transport.ts";
import { requestGuard } from "../sdk/requests.ts";
import { type Connection, connectionTo } from "./handshakes.ts";
import { fillInput } from "./input.ts";
import { replyOfTool } from "./result.ts";

type McpCall = HookCall<"mcp_tool">;

/** Enough for a server that is up, so that a new isolate loses no context to a handshake that the agent never sees. */
const HANDSHAKE_GRACE_MS = 500;

export const mcpTool: HandlerKind<"mcp_tool"> = {
  places: ["gateway", "device"],
  pickPlace: ({ handler }) => (handler.command === undefined ? "gateway" : "device"),
  check({ handler, device }) {
    if (handler.command !== undefined) return [];
    const message = 'This is for a server on a device. Give the "command" that starts it, or remove this';
    return [
      ...(device ? [{ path: "device", message }] : []),
      ...(handler.args ? [{ path: "handler.args", message }] : []),
    ];
  },
  run,
};

async function run(call: McpCall, context: HandlerContext): Promise<HandlerResult> {
  const { row, config } = context;
  const { beforeMcpServers: early, matcherTarget = "" } = row;
  if (early === true || (early !== undefined && early === call.payload.string(matcherTarget))) {
    return skipped("not_applicable", "As in Claude Code, mcp_tool hooks do not run on Setup or at startup.");
  }

  const { server: name, command } = call.hook.handler;
  if (command !== undefined) return checked(await runOnDevice(call, context), call, context);

  const server = config.mcpServers.find(({ id }) => id === name);
  if (!server) return failed("not_configured", missingMessage(`mcp_server:${name}`));

  const network = networkFor(mcpOwner(name), context);
  const fault = addressFault(server.url, network.allowNetwork);
  if (fault) return failed("url_refused", fault);

  const notes: string[] = [];
  const headers = expandHeaders(server.headers, (variable) => {
    const secret = config.secrets.find(({ id }) => id === variable);
    if (!secret) notes.push(`$${variable} was sent empty: there is no such secret.`);
    return secret?.value;
  });

  const result = callServer({ ...server, name, headers, send: network.fetch }, call, context);
  // After a timeout there is still a cancellation to send.
  context.waitUntil(result.catch(() => {}));
  try {
    return { ...checked(replyOfTool(await result, call.hook.handler.tool), call, context), notes };
  } catch (error) {
    if (error instanceof HandlerError) return { ...error.failure, notes };
    throw error;
  }
}

async function callServer(
  server: McpServer & Endpoint,
  call: McpCall,
  context: HandlerContext,
): Promise<CallToolResult> {
  const { connectTimeoutMs = MCP_CONNECT_TIMEOUT_MS } = server;
  const { tool, input = {} } = call.hook.handler;
  const params = { name: tool, arguments: fillInput(input, call.payload) };
  const guard = requestGuard(call, context.connections);
  const { callTool } = await call.offClock(context.loadMcpClient());

  for (let attempt = 1; ; attempt++) {
    const connection = connectionTo(server, connectTimeoutMs, guard, context);
    const send = (handshake: Handshake, signal: AbortSignal): Promise<CallToolResult> =>
      callTool(params, { endpoint: server, handshake, guard, signal });

    const patienceMs = patienceOf(call, context);
    const handshake =
      connection.handshake ?? (await waitFor(connection, Math.min(patienceMs, connectTimeoutMs), context.clock));
    if (!handshake) {
      const message = `The MCP server "${server.name}" is still connecting.`;
      if (patienceMs === Infinity) throw new HandlerError("timeout", message);

      const timeout = AbortSignal.timeout(Math.min(call.remainingMs(), BACKGROUND_TIMEOUT_MS));
      context.waitUntil(connection.ready.then((late) => send(late, timeout)).catch(() => {}));
      throw new HandlerError("timeout", `${message} The tool is called once it has, and its result is not read.`);
    }

    try {
      return await send(handshake, call.signal);
    } catch (error) {
      // A server that has dropped the session or changed its protocol turns the call away without running it.
      const status = HandlerError.within(error)?.failure.httpStatus;
      const isStale = status === 404 || status === 400;
      if (isStale || (handshake.discover && !call.signal.aborted)) connection.forget();
      if (!isStale || attempt > 1) throw error;
    }
  }
}

/** How old a handshake may get before this call stops waiting for it. Only a blocking hook holds up the agent. */
function patienceOf({ hook }: McpCall, { row }: HandlerContext): number {
  if (hook.mode !== "blocking" || row.decisions.length > 0) return Infinity;
  return row.defaultMode === "non-blocking" ? 0 : HANDSHAKE_GRACE_MS;
}

function waitFor({ ready, begunAtMs }: Connection, maxAgeMs: number, clock: Clock): Promise<Handshake | undefined> {
  return new Promise((resolve, reject) => {
    const cancel = clock.after(begunAtMs + maxAgeMs - clock.now(), () => resolve(undefined));
    ready.then(resolve, reject).finally(cancel);
  });
}

function isPlainText(text: string): boolean {
  return text !== "" && !(text.startsWith("{") && text.endsWith("}"));
}

/** Unlike a command's, a tool's plain text is a failure for a hook that fails closed, unless the event has a use for it. */
function checked(result: HandlerResult, { hook }: McpCall, { row }: HandlerContext): HandlerResult {
  const text = result.kind === "process" ? result.stdout : "";
  if (hook.onFailure !== "block" || row.stdoutIs || !isPlainText(text.trim())) return result;
  const message = "The tool returned plain text. A hook that blocks on failure needs a JSON object, or no text.";
  return { ...failed("bad_reply", message), excerpt: ellipsize(text, 2000) };
}
