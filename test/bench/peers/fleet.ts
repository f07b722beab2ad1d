// Simulated machines. Each holds the two sockets of a real device, and asks the gateway for whatever a notice leaves
// out. It checks no signature and writes no file: real machines do that side by side, each on a processor of its own.
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { Agent, createServer, request } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import WebSocket from "ws";
import { DEVICE_SOCKET_PATH, HEARTBEAT } from "../../../shared/protocol/device-frames.ts";
import { HEADER } from "../../../shared/protocol/headers.ts";
import { LINK_PATH } from "../../../shared/protocol/link-paths.ts";
import { digestOfPiece, piecesIn } from "../../../shared/protocol/publication.ts";

const CONNECTING_AT_ONCE = 16;
const REPORT = {
  type: "status",
  paused: false,
  hookyardVersion: "1.0.0",
  agents: ["claude-code", "codex"].map((name) => ({ name, version: "1.0.0", connected: true })),
};

const [url, keysFile] = process.argv.slice(2);
const machines = JSON.parse(readFileSync(keysFile, "utf8"));
const agent = new Agent({ keepAlive: true, maxSockets: 64 });
/** By version, how many machines have it and when the last of them got it. */
const arrivals = new Map();
const waiting = new Set<() => void>();
let requests = 0;

async function call(path, headers, body?) {
  requests++;
  const sent = request(url + path, { method: body ? "POST" : "GET", headers, agent }).end(JSON.stringify(body));
  const [response] = await once(sent, "response");
  if (response.statusCode !== 200) throw new Error(`${path} answered ${response.statusCode}.`);
  return json(response);
}

async function open(path, headers) {
  const socket = new WebSocket(url + path, { headers, perMessageDeflate: false });
  socket.on("close", (code) => {
    throw new Error(`${path} was closed with ${code}.`);
  });
  await once(socket, "open");
  setInterval(() => socket.send(HEARTBEAT.ping), HEARTBEAT.everyMs);
  return socket;
}

async function connect({ ingestKey, deviceKey }) {
  const asDevice = { authorization: `Bearer ${deviceKey}` };
  const withBoth = { authorization: `Bearer ${ingestKey}`, [HEADER.deviceKey]: deviceKey };
  const standby = await open(DEVICE_SOCKET_PATH, asDevice);
  standby.send(JSON.stringify({ type: "register", version: 1, instance: "only", hooks: [], standby: true }));
  const [answer] = await once(standby, "message");
  if (JSON.parse(answer).type !== "registered") throw new Error(`The standby was refused: ${answer}`);

  const link = await open(LINK_PATH.socket, withBoth);
  const pieces = new Map();
  const keep = (text) => pieces.set(digestOfPiece(Buffer.from(text, "base64")), text);
  async function obtain(wanted) {
    const digests = wanted.filter((digest) => !pieces.has(digest));
    if (digests.length > 0) (await call("/v1/files/read", asDevice, { digests })).pieces.forEach(keep);
  }

  async function update({ noticeId, change, pieces: pushed = [] }) {
    pushed.forEach(keep);
    const { version, hooks } = change
      ? { version: change.members.version, hooks: change.hooks.items }
      : await call(LINK_PATH.policy, withBoth);
    for (const digest of new Set(hooks.flatMap(({ origin }) => origin?.publication ?? []))) {
      await obtain([digest]);
      await obtain(piecesIn(JSON.parse(Buffer.from(pieces.get(digest), "base64").toString())));
    }
    link.send(JSON.stringify({ ...REPORT, noticeId, policyVersion: version }));
    arrivals.set(version, { count: (arrivals.get(version)?.count ?? 0) + 1, atMs: Date.now() });
    for (const check of waiting) check();
  }
  link.on("message", (data) => String(data) !== HEARTBEAT.pong && update(JSON.parse(String(data))));
  await update({});
}

const queue = [...machines];
await Promise.all(
  Array.from({ length: CONNECTING_AT_ONCE }, async () => {
    while (queue.length > 0) await connect(queue.pop());
  }),
);

// `GET /VERSION` answers once every machine has that version.
const server = createServer((incoming, response) => {
  const check = () => {
    const { count, atMs } = arrivals.get(Number(incoming.url?.slice(1))) ?? {};
    if (count !== machines.length) return;
    waiting.delete(check);
    response.end(JSON.stringify({ atMs, requests }));
  };
  waiting.add(check);
  check();
});
server.listen(0, "127.0.0.1", () => console.log(`http://127.0.0.1:${(server.address() as AddressInfo).port}`));
