import { once } from "node:events";
import { type AddressInfo, connect, createServer, type Socket } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";

export interface Distance {
  url: string;
  /** How many have been made through it. */
  readonly connections: number;
  /** Resets every connection, and each new one. */
  cut(): void;
  /** Takes connections and bytes, and passes nothing on until it is restored. */
  stall(): void;
  /** Passes requests on, and loses their answers. */
  loseAnswers(): void;
  restore(): void;
  close(): Promise<void>;
}

/** Puts a server on loopback at a distance: bytes take half a round trip, and a new connection two more, as with TLS. */
export async function startDistance(url: string, { roundTripMs = 30, host = "127.0.0.1" } = {}): Promise<Distance> {
  const sockets = new Set<Socket>();
  let state: "up" | "cut" | "losing" = "up";
  let connections = 0;
  let stalled: { until: Promise<void>; end(): void } | undefined;

  function carry(from: Socket, to: Socket, readyAtMs: number, isAnswer: boolean): void {
    let queue: Promise<unknown> = Promise.resolve();
    const later = (act: () => void): void => {
      const dueAtMs = Math.max(performance.now(), readyAtMs) + roundTripMs / 2;
      queue = queue.then(async () => {
        if (roundTripMs > 0) await sleep(Math.max(0, dueAtMs - performance.now()));
        await stalled?.until;
        act();
      });
    };
    sockets.add(from);
    from.on("data", (chunk) => later(() => (isAnswer && state === "losing" ? to.destroy() : to.write(chunk))));
    from.on("error", () => {});
    from.on("close", () => {
      sockets.delete(from);
      later(() => to.end());
    });
  }

  const server = createServer({ noDelay: true }, (near) => {
    if (state === "cut") return void near.resetAndDestroy();
    connections++;
    const far = connect({ host: "127.0.0.1", port: Number(new URL(url).port), noDelay: true });
    const readyAtMs = performance.now() + 2 * roundTripMs;
    carry(near, far, readyAtMs, false);
    carry(far, near, readyAtMs, true);
  });
  await once(server.listen(0, host), "listening");

  function cut(): void {
    state = "cut";
    for (const socket of sockets) socket.destroy();
  }

  return {
    url: `http://${host}:${(server.address() as AddressInfo).port}`,
    get connections() {
      return connections;
    },
    cut,
    stall() {
      let end = (): void => {};
      const until = new Promise<void>((resolve) => {
        end = resolve;
      });
      stalled ??= { until, end };
    },
    loseAnswers() {
      state = "losing";
    },
    restore() {
      state = "up";
      stalled?.end();
      stalled = undefined;
    },
    async close() {
      cut();
      await once(server.close(), "close");
    },
  };
}
