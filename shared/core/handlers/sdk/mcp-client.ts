import {
  type CallToolRequestParams,
  type CallToolResult,
  Client,
  ProtocolError,
  SdkError,
  SdkErrorCode,
  SdkHttpError,
} from "@modelcontextprotocol/client";
import { messageOf } from "../../../protocol/errors.ts";
import { MAX_HOOK_TIMEOUT_MS } from "../../../protocol/limits.ts";
import { ellipsize } from "../../../util/text.ts";
import { HandlerError } from "../handler-error.ts";
import { type Endpoint, type Handshake, HookTransport } from "./mcp-transport.ts";
import type { RequestGuard } from "./requests.ts";

const CLIENT_INFO = { name: "hookyard", version: "1" };

/** Throws a `HandlerError`. */
export async function shakeHands(endpoint: Endpoint, guard: RequestGuard, timeoutMs: number): Promise<Handshake> {
  const client = new Client(CLIENT_INFO, { versionNegotiation: { mode: "auto" } });
  const transport = new HookTransport(endpoint, guard);
  try {
    await client.connect(transport, { timeout: timeoutMs });
    const { sessionId, protocolVersion } = transport;
    return { sessionId, protocolVersion, discover: client.getDiscoverResult() };
  } catch (error) {
    throw explain(error, endpoint);
  } finally {
    await client.close();
  }
}

/** Throws a `HandlerError`. */
export async function callTool(
  params: CallToolRequestParams,
  via: { endpoint: Endpoint; handshake: Handshake; guard: RequestGuard; signal: AbortSignal },
): Promise<CallToolResult> {
  const { endpoint, handshake, guard, signal } = via;
  const { discover } = handshake;
  const client = new Client(CLIENT_INFO);
  const transport = new HookTransport(endpoint, guard, handshake);
  try {
    await client.connect(transport, { prior: discover ? { kind: "modern", discover } : { kind: "legacy" } });
    return await client.callTool(params, { signal, timeout: MAX_HOOK_TIMEOUT_MS });
  } catch (error) {
    throw explain(transport.streamError ?? error, endpoint);
  } finally {
    if (signal.aborted) await transport.cancelled();
    await client.close();
  }
}

function explain(error: unknown, { name }: Endpoint): HandlerError {
  const server = `The MCP server "${name}"`;
  const own = HandlerError.within(error);
  if (own) return own;

  if (error instanceof SdkHttpError) {
    return new HandlerError("http_status", `${server} answered ${error.status}.`, error.status);
  }
  if (error instanceof ProtocolError) {
    return new HandlerError("tool_error", `${server} failed: ${ellipsize(messageOf(error), 500)}`);
  }

  const code = error instanceof SdkError ? error.code : undefined;
  if (code === SdkErrorCode.RequestTimeout) return new HandlerError("timeout", `${server} did not answer in time.`);
  if (isGarbled(error)) {
    return new HandlerError(
      "bad_reply",
      `${server} did not reply in MCP. Check that its URL is a Streamable HTTP one.`,
    );
  }
  return new HandlerError("unreachable", `${server} could not be reached.`);
}

function isGarbled(error: unknown): boolean {
  if (!(error instanceof Error)) return false;
  if (!(error instanceof SdkError)) return error instanceof SyntaxError || error.name === "ZodError";
  return error.code === SdkErrorCode.EraNegotiationFailed ? isGarbled(error.cause) : true;
}
