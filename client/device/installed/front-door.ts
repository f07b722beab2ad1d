import { timingSafeEqual } from "node:crypto";
import { once } from "node:events";
import { statSync } from "node:fs";
import { createServer, type IncomingMessage, type Server, type ServerResponse } from "node:http";
import { Server as NetServer } from "node:net";
import * as z from "zod";
import { parseDocument } from "../../../shared/protocol/body.ts";
import { GatewayError, parseInput } from "../../../shared/protocol/errors.ts";
import { byDeadline } from "../../../shared/util/deadline.ts";
import { type Connection, connectionPath } from "../../base/connections.ts";
import { type DeviceStatus, LOOPBACK, proofOf, ROUTES } from "../../base/front-door.ts";
import { listenOnSocket } from "../unix-socket.ts";
import { answerEvent } from "./answer-event.ts";
import { Exchange } from "./exchange.ts";
import type { InstalledDevice } from "./installed-device.ts";

/** While the device stops, new connections wait for the next one. So a slow hook is not waited for to its end. */
const STOP_WAIT_MS = 5000;
/** Time for a request that was already on its way to an idle connection. */
const LINGER_MS = 20;

const OfferSchema = z.object({
  id: z.string(),
  result: z.object({ text: z.string(), wakes: z.boolean(), summary: z.string().optional() }),
});

/** Without a descriptor from the supervisor, it binds the port itself. */
export async function listenOnPort({ port }: Connection, fd: number | undefined): Promise<Server> {
  const server = newServer().listen(fd === undefined ? { host: LOOPBACK, port } : { fd });
  await once(server, "listening");
  return server;
}

/** It never closes an idle connection, since the client may be sending an event on it at that very moment. */
function newServer(): Server {
  return createServer({ keepAliveTimeout: 0, requestTimeout: 0, headersTimeout: 0 });
}

/** The device's routes, on its port and on its Unix socket. */
export class FrontDoor {
  readonly #servers: Server[];
  readonly #authorization: Buffer;
  readonly #inHand = new Set<Promise<void>>();
  readonly #program = programOf(process.argv[1] ?? "");
  #isClosing = false;

  constructor(
    onPort: Server,
    private readonly device: InstalledDevice,
    private readonly stop: () => void,
  ) {
    const { connection } = device;
    this.#authorization = Buffer.from(`Bearer ${connection.token}`);
    onPort.on("request", (request, response) => this.#receive(request, response, this.#hasToken(request)));
    const onSocket = newServer().on("request", (request, response) => this.#receive(request, response, true));
    listenOnSocket(onSocket, connectionPath(connection, "socket")).catch(({ message }) => device.warn(message));
    this.#servers = [onPort, onSocket];
  }

  /** Takes no new connection, and answers the events in hand. */
  async close(): Promise<void> {
    this.#isClosing = true;
    // The HTTP server's own `close` would also reset the idle connections, at once.
    for (const server of this.#servers) NetServer.prototype.close.call(server);
    await new Promise((resolve) => setTimeout(resolve, LINGER_MS));
    await byDeadline(Promise.all(this.#inHand), Date.now() + STOP_WAIT_MS);
  }

  #hasToken({ headers }: IncomingMessage): boolean {
    const given = Buffer.from(headers.authorization ?? "");
    return given.length === this.#authorization.length && timingSafeEqual(given, this.#authorization);
  }

  #receive(request: IncomingMessage, response: ServerResponse, isOwner: boolean): void {
    const exchange = new Exchange(request, response);
    // A stranger gets no connection to keep.
    if (!isOwner || this.#isClosing) response.shouldKeepAlive = false;

    const isEvent = isOwner && request.url?.startsWith(ROUTES.events);
    const work = (isEvent ? answerEvent(exchange, this.device) : this.#route(exchange, isOwner))
      .catch((error) => exchange.fail(GatewayError.from(error)))
      .then(() => void this.#inHand.delete(work));
    if (isEvent) this.#inHand.add(work);
  }

  async #route(exchange: Exchange, isOwner: boolean): Promise<void> {
    const { device } = this;
    const { pathname, searchParams } = new URL(exchange.url);
    const sessionId = searchParams.get("session") ?? "";
    if (pathname === ROUTES.proof) return exchange.text(proofOf(device.connection, searchParams.get("nonce") ?? ""));
    if (!isOwner)
      throw new GatewayError("unauthorized", 'This needs the device\'s local token. Run "hookyard install".');

    switch (`${exchange.method} ${pathname}`) {
      case `GET ${ROUTES.status}`: {
        const status: DeviceStatus = { pid: process.pid, program: this.#program, ...device.status() };
        status.isBusy ||= this.#inHand.size > 0;
        return exchange.json(200, JSON.stringify(status));
      }
      case `GET ${ROUTES.wake}`:
        return device.sessions.awaitWake(sessionId, exchange.signal, (text) =>
          text === undefined ? exchange.json(204, "") : exchange.text(text),
        );
      case `POST ${ROUTES.results}`: {
        const { bytes } = await exchange.readBody(Date.now() + STOP_WAIT_MS);
        const { id, result } = parseInput(OfferSchema, parseDocument(bytes, exchange, "The result").value);
        if (!device.takeResult(sessionId, id, result)) return exchange.json(409, "");
        return exchange.json(device.judge === "device" ? 204 : 202, "");
      }
      case `POST ${ROUTES.pause}`:
        device.reportPause();
        return exchange.json(204, "");
      case `POST ${ROUTES.flush}`:
        void device.link.spool.drain(STOP_WAIT_MS);
        return exchange.json(204, "");
      case `POST ${ROUTES.stop}`:
        exchange.json(204, "");
        return this.stop();
      default:
        throw new GatewayError("not_found", `The device has no route ${exchange.method} ${pathname}.`);
    }
  }
}

function programOf(path: string): DeviceStatus["program"] {
  return { path, modifiedAtMs: statSync(path).mtimeMs };
}
