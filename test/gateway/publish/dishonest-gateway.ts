import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import { type WebSocket, WebSocketServer } from "ws";
import { DEVICE_SOCKET_PATH } from "../../../shared/protocol/device-frames.ts";
import { LINK_PATH } from "../../../shared/protocol/link-paths.ts";
import { digestOfPiece } from "../../../shared/protocol/publication.ts";
import { until } from "../../support/wait.ts";

/** Stands between a device and its real gateway, and says what the test tells it to. */
export async function dishonestGateway(realUrl: string) {
  const sockets = new Map<string, WebSocket>();
  const frames = [];
  let alter = (policy) => policy;

  const gateway = {
    url: "",
    /** What it gives out in the place of the real pieces. */
    pieces: new Map<string, Buffer>(),
    /** The digests that the device has asked for. */
    asked: [] as string[],
    /** Makes up a piece, and returns its digest. */
    store(content: string | object) {
      const bytes = Buffer.from(typeof content === "string" ? content : JSON.stringify(content));
      gateway.pieces.set(digestOfPiece(bytes), bytes);
      return digestOfPiece(bytes);
    },
    /** Has the device fetch the real policy with this change, and returns the status with which it answers. */
    async announce(change = (policy) => policy) {
      alter = change;
      const noticeId = randomUUID();
      await send(LINK_PATH.socket, { type: "policy_changed", noticeId });
      return until(() => frames.find((frame) => frame.noticeId === noticeId), "the device's status");
    },
    /** Calls a hook as a family Worker would, through the lease. */
    async call(target: object) {
      const callId = randomUUID();
      const event = { sender: "laptop", sessionId: "s", traceId: "t", payload: "{}" };
      await until(() => frames.some(({ type }) => type === "register"), "the device's registration");
      await send(DEVICE_SOCKET_PATH, {
        type: "hook_callback",
        callId,
        target,
        startByMs: Date.now() + 60_000,
        ...event,
      });
      return (await until(() => frames.find((frame) => frame.callId === callId), "the call's result")).result;
    },
    close() {
      for (const socket of sockets.values()) socket.terminate();
      server.close().closeAllConnections();
    },
  };

  async function send(path: string, frame: object) {
    (await until(() => sockets.get(path), path)).send(JSON.stringify(frame));
  }

  const server = createServer(async (request, response) => {
    const path = request.url.replace(/\?.*/, "");
    const { host: _, "content-length": __, ...headers } = request.headers;
    const forward = (body?) =>
      fetch(realUrl + path, { method: request.method, headers: { ...headers, connection: "close" }, body });
    const reply = (value) => response.writeHead(200, { "content-type": "application/json" }).end(JSON.stringify(value));

    if (path === LINK_PATH.policy) return reply(alter(await (await forward()).json()));
    if (path === LINK_PATH.ping) return response.writeHead(204, Object.fromEntries((await forward()).headers)).end();
    if (path === "/v1/publishers") return reply(await (await forward()).json());
    if (path !== "/v1/files/read") return request.resume().on("end", () => response.writeHead(204).end());

    const [digest] = JSON.parse(await text(request)).digests;
    gateway.asked.push(digest);
    const own = gateway.pieces.get(digest)?.toString("base64");
    reply(own ? { pieces: [own] } : await (await forward(JSON.stringify({ digests: [digest] }))).json());
  });

  new WebSocketServer({ server }).on("connection", (socket, { url }) => {
    sockets.set(url, socket);
    socket.on("message", (data) => {
      if (String(data) === "ping") return socket.send("pong");
      const frame = JSON.parse(String(data));
      const lease = { expiresAtMs: Date.now() + 600_000, receivedAtMs: Date.now(), sentAtMs: frame.sentAtMs };
      if (frame.type === "register") socket.send(JSON.stringify({ type: "registered", device: "laptop", ...lease }));
      frames.push(frame);
    });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  gateway.url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  return gateway;
}
