import { once } from "node:events";
import { createServer, type IncomingMessage, request } from "node:http";
import { connect } from "node:net";
import { reservePort } from "./ports.ts";

/** A URL of this machine's, under a name that only the proxy knows. */
export const behindProxy = (url: string) => url.replace("127.0.0.1", "far.invalid");

/** A forward proxy that takes every host for this machine. It keeps no process alive. */
export async function startProxy() {
  const requests: IncomingMessage[] = [];
  const server = createServer((incoming, response) => {
    requests.push(incoming);
    const { port, pathname, search } = new URL(incoming.url);
    const { method, headers } = incoming;
    const outgoing = request({ host: "127.0.0.1", port, path: pathname + search, method, headers, agent: false });
    outgoing.on("response", (answer) => answer.pipe(response.writeHead(answer.statusCode, answer.headers)));
    incoming.pipe(outgoing).on("error", () => response.writeHead(502).end());
  });
  server.on("connect", (incoming, socket) => {
    requests.push(incoming);
    const far = connect(Number(incoming.url.split(":").at(-1)), "127.0.0.1", () => {
      socket.write("HTTP/1.1 200 OK\r\n\r\n");
      socket.pipe(far).pipe(socket);
    });
    far.unref().on("error", () => socket.destroy());
    socket.on("error", () => far.destroy());
  });
  server.on("connection", (socket) => socket.unref());
  const port = await reservePort();
  await once(server.listen(port, "127.0.0.1").unref(), "listening");
  return { url: `http://127.0.0.1:${port}`, requests };
}
