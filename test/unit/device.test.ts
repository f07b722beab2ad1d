import { appendFileSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, it } from "vitest";
import { Calls } from "../../client/device/calls.ts";
import { Commands, MAX_RUNNING_COMMANDS } from "../../client/device/commands.ts";
import { retryDelayMs } from "../../client/device/connection.ts";
import { launchOf } from "../../client/device/launch.ts";
import { missingProgram, stampOfFiles, wouldGainFromWarm } from "../../client/device/programs.ts";
import { Spares } from "../../client/device/spares.ts";
import { digestOf } from "../../shared/protocol/device-digest.ts";
import type { CallFrame, DeviceFrame } from "../../shared/protocol/device-frames.ts";
import { ended } from "../support/device.ts";
import { scratchDir } from "../support/scratch.ts";
import { until } from "../support/wait.ts";

const command = (text: string, more = {}) => ({ type: "command" as const, command: text, ...more });
const PATH = process.env.PATH as string;
const CALL: CallFrame = {
  type: "hook_callback",
  callId: "one",
  target: { kind: "registered", id: "a" },
  sender: "laptop",
  sessionId: "s",
  traceId: "t",
  startByMs: 1000,
  background: true,
  payload: "{}",
};

describe("looking at a command", () => {
  it.for([
    ["node 'a b/g.js'"],
    ['node "$CLAUDE_PROJECT_DIR"/a\\ b/g.js --strict'],
    ['X=1 node "${CLAUDE_PROJECT_DIR:-.}/a b/g.js" 2>>log'],
    ["node ~/'a b'/g.js"],
    ["cd 'a b' && node g.js"],
  ])("notices an edit of the script in %s, and not of a log", ([text = ""]) => {
    const cwd = scratchDir({ "a b/g.js": "", log: "" });
    const stamp = () => stampOfFiles(command(text), { cwd, env: { PATH, HOME: cwd, CLAUDE_PROJECT_DIR: cwd } });
    const before = stamp();

    appendFileSync(join(cwd, "log"), "line");
    expect(stamp()).toBe(before);
    appendFileSync(join(cwd, "a b/g.js"), "edit");
    expect(stamp()).not.toBe(before);
  });

  it.for([
    ["hooks/rules.py", true],
    ["hooks/lib/deep/rules.py", true],
    ["hooks/state.json", false],
    ["hooks/__pycache__/made.py", false],
    ["src/app.py", false],
  ] as const)("takes an edit of %s for a change of hooks/g.py: %s", ([file, changes]) => {
    const cwd = scratchDir({ "hooks/g.py": "", [file]: "" });
    const stamp = () => stampOfFiles(command("python3 hooks/g.py"), { cwd, env: { PATH } });
    const before = stamp();

    appendFileSync(join(cwd, file), "edit");
    expect(stamp() !== before).toBe(changes);
  });

  it.for([
    ["node -v", "node"],
    ["./absent.sh | jq .", "./absent.sh"],
    ["echo hi", undefined],
    ["A=1 node -v", undefined],
    ["$(which node) -v", undefined],
    ["if true; then :; fi", undefined],
  ] as const)("with an empty PATH, %s lacks %s", ([text, program]) => {
    expect(missingProgram(command(text), { cwd: scratchDir(), env: { PATH: "/nonexistent" } })).toBe(program);
  });

  it("recommends `warm` for interpreters alone", () => {
    const handlers = [
      command("python3 g.py"),
      command("./g.mjs"),
      command("./g.sh"),
      command("node g.js", { warm: true }),
    ];
    expect(handlers.map(wouldGainFromWarm)).toEqual([true, true, false, false]);
  });
});

it("digests a value the same whatever the order of its keys", () => {
  expect(digestOf({ b: [1, { d: 1, c: 2 }], a: "é", z: undefined })).toBe(digestOf({ a: "é", b: [1, { c: 2, d: 1 }] }));
  expect(digestOf({})).toBe("44136fa355b3678a1146ad16f7e8649e94fb4fc21fe77e8310c060f61caaff8a");
});

it("waits longer between reconnects as an outage goes on, up to half a minute", () => {
  expect([0, 10_000, 3_600_000].map((outageMs) => retryDelayMs(outageMs, 1))).toEqual([100, 1000, 30_000]);
});

describe("calls", () => {
  function callsAt(gatewayNowMs: number) {
    const sent: DeviceFrame[] = [];
    const state = { runs: 0 };
    const calls = new Calls({
      gatewayNowMs: () => gatewayNowMs,
      send: (frame) => sent.push(frame),
      async run(_, { detach }) {
        state.runs++;
        detach(undefined);
        return { kind: "process", exitCode: 1, stdout: "", stderr: "" };
      },
    });
    return { calls, sent, state };
  }

  it("acknowledges a repeated command, during its run and after, without running it again", async () => {
    const { calls, sent, state } = callsAt(0);
    calls.receive(CALL);
    calls.receive(CALL);
    await sleep(0);
    calls.receive({ type: "result_stored", callId: CALL.callId });
    calls.receive(CALL);

    expect(state.runs).toBe(1);
    expect(sent.map(({ type }) => type)).toEqual(["hook_started", "hook_started", "hook_result", "hook_started"]);
  });

  it("does not start one that it reads too late", async () => {
    const { calls, sent, state } = callsAt(1001);
    calls.receive(CALL);
    await sleep(0);
    expect([state.runs, sent]).toMatchObject([0, [{ result: { cause: "expired" } }]]);
  });
});

it("runs a bounded number of commands at once, and a gate even when the background is full", async () => {
  const commands = new Commands(new Spares(() => {}));
  const stop = new AbortController();
  let started = 0;
  const run = (text: string, background: boolean) => {
    const handler = command(text);
    const hook = { id: "a", definition: { name: "a", event: "Stop", handler } };
    return commands.run(
      { hook, handler, call: { ...CALL, background }, surroundings: { cwd: "/", env: { PATH } } },
      { signal: AbortSignal.any([stop.signal]), mayStart: () => !stop.signal.aborted, detach: () => started++ },
    );
  };

  const all = Array.from({ length: MAX_RUNNING_COMMANDS + 1 }, () => run("exec sleep 30", true));
  expect(await run("exit 2", false)).toMatchObject({ exitCode: 2 });
  expect(started).toBe(MAX_RUNNING_COMMANDS);
  stop.abort();
  expect((await Promise.all(all)).at(-1)).toMatchObject({ cause: "expired" });
});

it("ends a spare that has been idle too long", async () => {
  const cwd = scratchDir();
  const launch = launchOf(command("echo $$ > pid; read -r event"), { cwd, env: { PATH } });
  const order = { hookKey: "a", hookName: "a", sessionKey: "s", launch, stamp: () => "" };
  const warnings: string[] = [];
  const spares = new Spares((warning) => warnings.push(warning), 1500);
  spares.take(order);
  spares.restock(order);

  await ended(Number(await until(() => readFile(join(cwd, "pid"), "utf8").catch(() => ""))));
  expect([spares.take(order), warnings]).toEqual([undefined, []]);
});
