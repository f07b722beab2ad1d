import { once } from "node:events";
import { createServer, type IncomingHttpHeaders, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";

export interface ContentBlock {
  type: string;
  [field: string]: unknown;
}

/** One call of `POST /v1/messages`. */
export interface ModelRequest {
  path: string;
  headers: IncomingHttpHeaders;
  body: {
    model: string;
    stream?: boolean;
    system?: string | ContentBlock[];
    tools?: { name: string }[];
    messages: { role: string; content: string | ContentBlock[] }[];
    [field: string]: unknown;
  };
  /** Aborts if the caller hangs up before it has its reply. */
  signal: AbortSignal;
}

export interface ToolCall {
  name: string;
  input: unknown;
}

/** A string is a reply of text alone. */
export type ModelReply =
  | string
  | { text?: string; tools?: ToolCall[]; stopReason?: string }
  | { streamError: string }
  | { status: number; error: string; headers?: Record<string, string> };

/** To hold a request open, return a promise. `index` counts requests from 0. */
export type ModelScript = (request: ModelRequest, index: number) => ModelReply | Promise<ModelReply>;

export interface ScriptedModel {
  url: string;
  /** May be replaced at any time. */
  script: ModelScript;
  /** In order of arrival. Token counts are answered but not recorded. */
  requests: ModelRequest[];
  /** How many requests wait for their reply now, and the most that ever did. */
  open: number;
  mostOpen: number;
  /** Starts each stream before the script has answered, as the real API does. The script can then send no status. */
  sendsHeadersFirst?: boolean;
  close(): Promise<void>;
}

const STREAM_HEADERS = { "content-type": "text/event-stream" };

const SCRIPTED_USAGE = { input_tokens: 12, output_tokens: 7 };

/** Starts a Messages API on loopback that says whatever the script says. */
export async function startModel(script: ModelScript = () => "Done."): Promise<ScriptedModel> {
  const server = createServer(async (incoming, response) => {
    const path = new URL(incoming.url ?? "", model.url).pathname;
    if (path.endsWith("/v1/messages/count_tokens")) return sendJson(response, 200, { input_tokens: 12 });
    if (!path.endsWith("/v1/messages")) return sendError(response, 404, `No route for ${path}`);

    const hungUp = new AbortController();
    response.on("close", () => response.writableEnded || hungUp.abort());
    try {
      const body = (await json(incoming)) as ModelRequest["body"];
      await answer({ path, headers: incoming.headers, body, signal: hungUp.signal }, response);
    } catch (error) {
      sendError(response, 400, `The script failed: ${error}`);
    }
  });

  async function answer(request: ModelRequest, response: ServerResponse): Promise<void> {
    const index = model.requests.push(request) - 1;
    model.mostOpen = Math.max(model.mostOpen, ++model.open);
    if (model.sendsHeadersFirst) response.writeHead(200, STREAM_HEADERS).flushHeaders();
    const reply = await Promise.race([
      (async () => model.script(request, index))(),
      once(request.signal, "abort").then(() => undefined),
    ]).finally(() => model.open--);

    if (reply === undefined) return;
    if (typeof reply === "object" && "status" in reply) {
      return sendError(response, reply.status, reply.error, reply.headers);
    }
    if (typeof reply === "object" && "streamError" in reply) {
      const error = { type: "error", error: { type: reply.streamError, message: "Scripted trouble" } };
      return void response.writeHead(200, STREAM_HEADERS).end(`event: error\ndata: ${JSON.stringify(error)}\n\n`);
    }
    const message = toMessage(typeof reply === "string" ? { text: reply } : reply, request.body.model, index);
    if (request.body.stream) sendStream(response, message);
    else sendJson(response, 200, message);
  }

  server.keepAliveTimeout = 0;
  await once(server.listen(0, "127.0.0.1").unref(), "listening");
  const model: ScriptedModel = {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    script,
    requests: [],
    open: 0,
    mostOpen: 0,
    async close() {
      server.closeAllConnections();
      await new Promise((resolve) => server.close(resolve));
    },
  };
  return model;
}

/** A script that gives these replies in turn, and then the last one again. */
export function inTurn(...replies: [ModelReply, ...ModelReply[]]): ModelScript {
  let next = 0;
  return () => replies[Math.min(next++, replies.length - 1)] as ModelReply;
}

/** All the text that a request's messages hold, tool results included. */
export function textOf(request: ModelRequest): string {
  return request.body.messages.map(({ content }) => contentText(content)).join("\n");
}

export function contentText(content: unknown): string {
  if (typeof content === "string") return content;
  if (!Array.isArray(content)) return "";
  return content.map((block: ContentBlock) => contentText(block.text ?? block.content)).join("\n");
}

function toMessage(reply: { text?: string; tools?: ToolCall[]; stopReason?: string }, model: string, index: number) {
  const { text, tools = [], stopReason = tools.length > 0 ? "tool_use" : "end_turn" } = reply;
  const content: ContentBlock[] = [
    ...(text === undefined ? [] : [{ type: "text", text }]),
    ...tools.map((call, position) => ({ type: "tool_use", id: `toolu_${index}_${position}`, ...call })),
  ];
  return {
    id: `msg_${index}`,
    type: "message",
    role: "assistant",
    model,
    content,
    stop_reason: stopReason,
    stop_sequence: null,
    usage: SCRIPTED_USAGE,
  };
}

function sendStream(response: ServerResponse, message: ReturnType<typeof toMessage>): void {
  const blocks = message.content.flatMap((block, index) => {
    const [empty, delta] =
      block.type === "text"
        ? [{ text: "" }, { type: "text_delta", text: block.text }]
        : [{ input: {} }, { type: "input_json_delta", partial_json: JSON.stringify(block.input) }];
    return [
      { type: "content_block_start", index, content_block: { ...block, ...empty } },
      { type: "content_block_delta", index, delta },
      { type: "content_block_stop", index },
    ];
  });
  const events = [
    { type: "message_start", message: { ...message, content: [], stop_reason: null } },
    ...blocks,
    { type: "message_delta", delta: { stop_reason: message.stop_reason, stop_sequence: null }, usage: message.usage },
    { type: "message_stop" },
  ];

  if (!response.headersSent) response.writeHead(200, STREAM_HEADERS);
  response.end(events.map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`).join(""));
}

function sendError(response: ServerResponse, status: number, message: string, headers?: Record<string, string>): void {
  const type = status < 500 ? "invalid_request_error" : "api_error";
  sendJson(response, status, { type: "error", error: { type, message } }, headers);
}

function sendJson(response: ServerResponse, status: number, body: unknown, headers?: Record<string, string>): void {
  response.writeHead(status, { "content-type": "application/json", ...headers });
  response.end(JSON.stringify(body));
}
