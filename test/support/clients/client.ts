import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { createServer, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { dirname } from "node:path";
import { json, text } from "node:stream/consumers";
import { fileURLToPath } from "node:url";
import { leftovers } from "../leftovers.ts";

// What the drivers of the real clients share. Run them under test/agents/loopback-only.sh.

/** By the client's own name for the tool. A string as input makes a freeform call, as a patch is. */
export interface Call {
  name: string;
  input: object | string;
}

/** One reply of the model: text, or tool calls. A function is called when its request arrives. */
export type Step = Reply | (() => Reply | Promise<Reply>);
export type Reply = string | Call | Call[];

export interface RunOptions {
  home: string;
  cwd: string;
  prompt?: string;
  /** After the last, the model says "Done." */
  steps?: Step[];
  env?: Record<string, string | undefined>;
  /** In place of the flags that let every tool run. */
  args?: string[];
  model?: string;
  /** A command that runs the client. */
  under?: string[];
}

export type Run = Awaited<ReturnType<typeof finish>>;

const RUN_TIMEOUT_MS = 120_000;

export const MODULES = fileURLToPath(new URL("../../agents/node_modules/", import.meta.url));

/** The copy that test/agents/package.json pins. No other is ever run. */
export function pinned(name: string) {
  const path = `${MODULES}.bin/${name}`;
  if (!existsSync(path)) throw new Error(`${name} is not installed. Run: npm ci --prefix test/agents`);
  return path;
}

/** A client inherits nothing else. */
export const baseEnv = (home: string) => ({
  PATH: `${dirname(process.execPath)}:/usr/bin:/bin`,
  LANG: "C.UTF-8",
  NO_COLOR: "1",
  HOME: home,
});

// biome-ignore lint/suspicious/noExplicitAny: each client has its own requests
export type Request = Record<string, any>;

interface ModelApi {
  /** Whether this request is a turn of the conversation. */
  isTurn(url: string): boolean;
  /** `id` counts the turns from 1. */
  answer(response: ServerResponse, reply: string | Call[], id: number, request: Request): void;
  answerOther?(response: ServerResponse, url: string, request: Request): void;
}

export type ScriptedApi = Awaited<ReturnType<typeof startApi>>;

/** A model's API on loopback, which gives one step to each turn. */
export async function startApi(api: ModelApi, steps: Step[] = []) {
  const requests: Request[] = [];
  const server = createServer(async (incoming, response) => {
    const { method, url = "" } = incoming;
    const isTurn = api.isTurn(url);
    if (method !== "POST" || !(isTurn || api.answerOther)) return response.writeHead(404).end();

    const request = (await json(incoming)) as Request;
    if (!isTurn) return api.answerOther?.(response, url, request);
    const id = requests.push(request);
    const step = steps[id - 1] ?? "Done.";
    const reply = typeof step === "function" ? await step() : step;
    api.answer(response, typeof reply === "string" ? reply : [reply].flat(), id, request);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    requests,
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    close: () => server.close().closeAllConnections(),
  };
}

export function sendEvents(response: ServerResponse, events: (Request | string)[]) {
  const lines = events.map((event) =>
    typeof event === "string"
      ? `data: ${event}`
      : `${event.type ? `event: ${event.type}\n` : ""}data: ${JSON.stringify(event)}`,
  );
  response.writeHead(200, { "content-type": "text/event-stream" }).end(`${lines.join("\n\n")}\n\n`);
}

export function startClient(command: string[], { cwd, under = [] }: RunOptions, env: NodeJS.ProcessEnv) {
  const [file = "", ...args] = [...under, ...command];
  return spawn(file, args, { cwd, env, detached: true, stdio: ["ignore", "pipe", "pipe"] });
}

/** Waits for a client to end, and reports what came of its run. */
export async function finish(child: ChildProcess, model: ScriptedApi) {
  const kill = () => process.kill(-(child.pid as number), "SIGKILL");
  const timer = setTimeout(kill, RUN_TIMEOUT_MS);
  leftovers.add(kill);
  try {
    const [[exitCode], stdout, stderr] = await Promise.all([
      once(child, "close"),
      text(child.stdout as NodeJS.ReadableStream),
      text(child.stderr as NodeJS.ReadableStream),
    ]);
    const { requests } = model;
    /** Every string that the model was sent. */
    const modelSaw = [...new Set(stringsIn(requests))].join("\n");
    return { exitCode: exitCode as number | null, stdout, stderr, requests, modelSaw };
  } finally {
    clearTimeout(timer);
    leftovers.delete(kill);
    model.close();
  }
}

function stringsIn(value: unknown): string[] {
  if (typeof value === "string") return [value];
  return typeof value === "object" && value !== null ? Object.values(value).flatMap(stringsIn) : [];
}
