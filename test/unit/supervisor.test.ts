import { readFileSync } from "node:fs";
import { expect, it, onTestFinished } from "vitest";
import { isAlive } from "../../client/base/is-alive.ts";
import { LISTENING_FD, serverPid, setCommand, stopRestarting, supervise } from "../../client/base/supervisor.ts";
import { reservePort } from "../support/ports.ts";
import { scratchDir } from "../support/scratch.ts";
import { call } from "../support/tenant.ts";

const POLL = { timeout: 30_000 };

const serverSaying = (word: string) => [
  process.execPath,
  "-e",
  `require("http").createServer((_, out) => out.end("${word} " + process.pid)).listen({ fd: ${LISTENING_FD} })`,
];

async function supervised(command: string[]) {
  const [folder, env] = [scratchDir(), { PATH: `${process.env.PATH}` }];
  const service = { folder, log: `${folder}/log`, port: await reservePort(), command, env };
  const ask = async () => {
    const [word, pid] = (await call(`http://127.0.0.1:${service.port}`, "GET")).text.split(" ");
    return { word, pid: Number(pid) };
  };
  const stop = async () => {
    const server = await ask().catch(() => undefined);
    stopRestarting(service);
    if (server) process.kill(server.pid, "SIGKILL");
  };
  onTestFinished(stop);
  expect(await supervise(service)).toBe(true);
  return { service, ask, stop, failure: () => ask().catch((error) => error.cause?.code) };
}

it("keeps the port through a restart, and runs the latest command", async () => {
  const { service, ask } = await supervised(serverSaying("old"));
  const first = await ask();
  expect(serverPid(service)).toBe(first.pid);
  expect(await supervise(service)).toBe(false);

  setCommand({ ...service, command: serverSaying("new") });
  process.kill(first.pid, "SIGKILL");
  await expect.poll(() => isAlive(first.pid), POLL).toBe(false);
  expect([first.word, (await ask()).word]).toEqual(["old", "new"]);
});

it("frees the port once it is told to stop", async () => {
  const { stop, failure } = await supervised(serverSaying("only"));
  await stop();
  await expect.poll(failure, POLL).toBe("ECONNREFUSED");
});

it("frees the port of a server that cannot start, and keeps what that said", async () => {
  const { service, failure } = await supervised(["/bin/sh", "-c", "echo no such module >&2; exit 1"]);
  await expect.poll(failure, POLL).toBe("ECONNREFUSED");
  expect(readFileSync(service.log, "utf8")).toBe("no such module\n".repeat(10));
});
