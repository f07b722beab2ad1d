import { once } from "node:events";
import { createServer, type IncomingHttpHeaders, type ServerResponse } from "node:http";
import { buffer } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { leftovers } from "./leftovers.ts";
import { reservePort } from "./ports.ts";
import { until } from "./wait.ts";

export interface Received {
  method: string;
  path: string;
  headers: IncomingHttpHeaders;
  bytes: Buffer;
  text: string;
  // biome-ignore lint/suspicious/noExplicitAny: tests reach into payloads freely
  readonly json: any;
  atMs: number;
}

/** A value for JSON, a string for itself, nothing for an empty 200, or a function that returns one of those. */
export type Script = object | string | undefined | ((request: Received, response: ServerResponse) => unknown);

/** What a script returns once it has taken charge of the response. */
const HANDLED = Symbol("handled");

/** Scripts for a far end that does more than answer 200. */
export const reply = {
  status:
    (status: number, body: Script = "", headers: Record<string, string> = {}) =>
    (request: Received, response: ServerResponse) => {
      response.statusCode = status;
      for (const [name, value] of Object.entries(headers)) response.setHeader(name, value);
      return play(body, request, response);
    },
  after: (delayMs: number, script?: Script) => async (request: Received, response: ServerResponse) => {
    await sleep(delayMs);
    return play(script, request, response);
  },
  afterEarlyHints: (script?: Script) => (request: Received, response: ServerResponse) => {
    response.writeEarlyHints({ link: "</style.css>; rel=preload; as=style" });
    return play(script, request, response);
  },
  /** One script a request. The last one repeats. */
  inTurn:
    (...scripts: Script[]) =>
    (request: Received, response: ServerResponse) =>
      play(scripts.length > 1 ? scripts.shift() : scripts[0], request, response),
  /** Leaves the response to `write`. */
  raw: (write: (response: ServerResponse) => unknown) => (_: Received, response: ServerResponse) => {
    write(response);
    return HANDLED;
  },
  hang: () => () => HANDLED,
  reset: (): Script => reply.raw((response) => response.socket?.resetAndDestroy()),
};

function play(script: Script, request: Received, response: ServerResponse): unknown {
  return typeof script === "function" ? script(request, response) : script;
}

export type Receiver = Awaited<ReturnType<typeof startReceiver>>;

/** An endpoint on loopback that records what it gets. It keeps no process alive, so closing it is optional. */
export async function startReceiver(script?: Script) {
  const requests: Received[] = [];
  let current = script;

  const server = createServer(async (incoming, response) => {
    const bytes = await buffer(incoming).catch(() => undefined);
    if (!bytes) return;

    const text = bytes.toString();
    const request = {
      method: incoming.method ?? "",
      path: incoming.url ?? "",
      headers: incoming.headers,
      bytes,
      text,
      get json() {
        return JSON.parse(text);
      },
      atMs: Date.now(),
    };
    requests.push(request);

    const body = await play(current, request, response);
    if (body === HANDLED) return;
    if (body === undefined || typeof body === "string" || body instanceof Uint8Array) response.end(body);
    else response.setHeader("content-type", "application/json").end(JSON.stringify(body));
  });
  // The gateway, not the receiver, closes idle connections, so that no request meets one that is closing.
  server.keepAliveTimeout = 0;
  server.on("connection", (socket) => socket.unref());
  const port = await reservePort();
  await once(server.listen(port, "127.0.0.1").unref(), "listening");
  const hangUp = () => server.close().closeAllConnections();
  leftovers.add(hangUp);

  const url = `http://127.0.0.1:${port}`;
  return {
    url,
    /** An http handler that calls this receiver. */
    handler: { type: "http" as const, url },
    requests,
    /** Replaces the script. */
    answer(next: Script) {
      current = next;
    },
    /** Waits for at least this many requests, and returns them all. */
    async received(count = 1) {
      await until(
        () => requests.length >= count,
        () => `${count} requests; ${requests.length} came`,
      );
      return requests as [Received, ...Received[]];
    },
    async close() {
      leftovers.delete(hangUp);
      hangUp();
      await once(server, "close");
    },
  };
}
