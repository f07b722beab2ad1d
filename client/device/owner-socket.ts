import { createServer, type Socket } from "node:net";
import { createInterface } from "node:readline";
import type * as z from "zod";
import { digestOf } from "../../shared/protocol/device-digest.ts";
import { GatewayFrameSchema, readFrame } from "../../shared/protocol/device-frames.ts";
import { homePath } from "../base/profile.ts";
import { Calls, type CallsOptions } from "./calls.ts";
import { listenOnSocket } from "./unix-socket.ts";

// The owner's hooks run in the process that registered them. The installed device on the same machine calls them over a
// Unix socket, with the lease's frames as lines of JSON, so they cost no round trip and work in an outage.

export function ownerSocketPath(tenantId: string, name: string): string {
  return homePath("owners", `${digestOf([tenantId, name]).slice(0, 12)}.sock`);
}

/** Returns the function that stops serving, and ends the calls in hand. */
export function serveOwnerHooks(path: string, run: CallsOptions["run"]): () => void {
  const accepted = new Map<Socket, Calls>();
  const server = createServer((socket) => {
    // A background command outlasts the installed device that called it, so its result may be what comes last.
    const forgetIfDone = (): void => {
      if (socket.destroyed && calls.size === 0) accepted.delete(socket);
    };
    const write = exchangeFrames(socket, GatewayFrameSchema, (frame) => calls.receive(frame));
    const send = (frame: object): void => {
      write(frame);
      forgetIfDone();
    };
    const calls = new Calls({ run, send, gatewayNowMs: Date.now });
    accepted.set(socket, calls);
    socket.on("close", () => {
      calls.cancelAwaited();
      forgetIfDone();
    });
  });
  // Where there can be no socket, the calls come through the gateway.
  listenOnSocket(server, path).catch(() => {});

  return () => {
    server.close();
    for (const [socket, calls] of accepted) {
      calls.stopAll();
      socket.destroy();
    }
  };
}

/** Returns the function that sends a frame. Any trouble closes the socket. */
export function exchangeFrames<Frame>(
  socket: Socket,
  schema: z.ZodType<Frame>,
  receive: (frame: Frame) => void,
): (frame: object) => void {
  // The reader also gets the socket's errors.
  createInterface({ input: socket })
    .on("error", () => socket.destroy())
    .on("line", (line) => {
      const { data } = readFrame(schema, line);
      if (data) receive(data);
      else socket.destroy();
    });
  socket.on("error", () => {});
  // JSON leaves two more characters as they are that end a line for the reader.
  const spellOut = (mark: string): string => `\\u${mark.charCodeAt(0).toString(16)}`;
  return (frame) => void socket.write(`${JSON.stringify(frame).replace(/[\u2028\u2029]/g, spellOut)}\n`);
}
