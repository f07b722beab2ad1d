// Beside the router's socket, Miniflare listens on two loopback ports that take no key. Any local user, web page or
// tenant's hook could call them, so both are made to do nothing.
import type { ChildProcess } from "node:child_process";
import { subscribe, unsubscribe } from "node:diagnostics_channel";
import type { IncomingMessage, Server, ServerResponse } from "node:http";
import type { Socket } from "node:net";
import { text } from "node:stream/consumers";

/** Miniflare's log levels count up from errors. */
const WARN_LEVEL = 2;

/**
 * The entry port passes a request to whichever Worker a header names. It first rebases the request's URL on
 * `upstream`, and this is a URL that nothing can be based on.
 */
export const CLOSED_ENTRY = { host: "127.0.0.1", port: 0, upstream: "closed:" };

/**
 * The loopback service writes files and starts browsers on request. Our Workers use it only for the queue's log,
 * so its handlers are replaced before it reads a connection. Returns the function that stops watching.
 */
export function closeLoopbackService(workerd: ChildProcess, log: (line: string) => void): () => void {
  const port = Number(/--external-addr=\S+:(\d+)/.exec(workerd.spawnargs.join(" "))?.[1]);

  const onSocket = (message: unknown): void => {
    const { localPort, server } = (message as { socket: Socket & { server: Server } }).socket;
    if (localPort !== port) return;
    server.removeAllListeners("upgrade").removeAllListeners("request").on("request", passWarnings);
  };

  function passWarnings(request: IncomingMessage, response: ServerResponse): void {
    const finish = (): unknown => response.writeHead(204).end();
    if (Number(request.headers["mf-log-level"]) <= WARN_LEVEL) text(request).then(log).then(finish, finish);
    else request.resume().on("end", finish);
  }

  subscribe("net.server.socket", onSocket);
  return () => unsubscribe("net.server.socket", onSocket);
}
