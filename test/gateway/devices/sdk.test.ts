import { once } from "node:events";
import { type AddressInfo, connect, createServer, type Socket } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, it, type TestContext } from "vitest";
import { type CallbackHook, connectDevice, defineHook } from "../../../client/sdk/device/index.ts";
import { Program } from "../../support/cli.ts";
import { deliveries } from "../../support/deliveries.ts";
import { sharedGateway } from "../../support/gateway.ts";
import { distantDevice } from "../../support/link.ts";
import { bash } from "../../support/payloads.ts";
import { scratchDir } from "../../support/scratch.ts";
import { until } from "../../support/wait.ts";

process.env.HOOKYARD_HOME = scratchDir();

async function connected({ onTestFinished }: TestContext, hooks: CallbackHook[], more = {}) {
  const tenant = await sharedGateway().tenant();
  const [key, ingestKey] = await Promise.all([tenant.key("device", "sdk"), tenant.key("ingest", "sdk")]);
  const options = { url: tenant.url, key, hooks, log: () => {}, ...more };
  const device = await connectDevice(options);
  onTestFinished(() => device.close());

  const send = (event: string, body?: unknown) => tenant.send(event, body, { key: ingestKey });
  const hooksOf = async (event: string) => (await tenant.trace(await send(event))).hooks;
  return { tenant, device, options, send, hooksOf };
}

/** A way to the gateway that the test can cut, as a change of network does. */
async function cable({ onTestFinished }: TestContext) {
  const sockets: Socket[] = [];
  const server = createServer((near) => {
    const far = connect(Number(new URL(sharedGateway().url).port), "127.0.0.1");
    for (const socket of [near, far]) sockets.push(socket.on("error", () => {}));
    near.pipe(far).pipe(near);
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => void server.close());

  const cut = () => {
    for (const socket of sockets.splice(0)) socket.destroy();
  };
  return { url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`, cut };
}

const noPush = defineHook({
  name: "no-push",
  event: "PreToolUse",
  matcher: "Bash",
  onFailure: "block",
  run({ tool_input }) {
    if (!String(tool_input.command).includes("push")) return;
    return { hookSpecificOutput: { hookEventName: "PreToolUse", permissionDecision: "deny" } };
  },
});

describe.concurrent("callbacks", () => {
  it("serve the installed device beside them while the gateway is out of reach", async (context) => {
    const { line, device } = await distantDevice(context);
    const script = `
      const { connectDevice } = await import(${JSON.stringify(new URL("../../../dist/device.js", import.meta.url))});
      const run = ({ tool_input }) => ({ decision: "block", reason: "Not " + tool_input.command });
      await connectDevice({ hooks: [{ name: "all", event: "PreToolUse", onFailure: "block", run }] });`;
    const env = { HOOKYARD_URL: line.url, HOOKYARD_KEY: device.owner.key };
    const owner = new Program(["--input-type=module", "-e", script], { home: device.home, env });
    context.onTestFinished(() => void owner.stop());
    const answerTo = async (command: string) => (await device.send("PreToolUse", bash(command))).text;
    await context.expect.poll(() => answerTo("ls")).toContain("Not ls");

    line.cut();
    expect(await answerTo("pwd")).toContain("Not pwd");
    await owner.stop("SIGKILL");
    expect(await answerTo("pwd")).toMatch(/"deny".*failed/);
  });

  it("judge the very next event, in both dialects", async (context) => {
    const { send } = await connected(context, [
      noPush,
      { name: "cap", event: "pre_tool_call", run: async ({ tool }) => ({ args_override: { tool, limit: 5 } }) },
    ]);

    expect((await send("PreToolUse", bash("git push"))).json.hookSpecificOutput.permissionDecision).toBe("deny");
    expect((await send("PreToolUse", bash("ls"))).text).toBe("");
    expect((await send("pre_tool_call", { tool: "find", args: {} })).json.args_override).toEqual({
      tool: "find",
      limit: 5,
    });
  });

  it("get the event's exact text, up to the largest event", async (context) => {
    const seen: string[] = [];
    const run = (_: unknown, { payload }: { payload: string }) => void seen.push(payload);
    const { send } = await connected(
      context,
      ["a", "b", "c"].map((name) => ({ name, event: "Stop", run })),
    );

    const text = `{"n":9007199254740993,"quotes":"${'\\"'.repeat(5_000_000)}"}`;
    await send("Stop", text);
    expect(seen.map((payload) => payload === text)).toEqual([true, true, true]);
  });

  it("fail by name when they throw, return nonsense or take too long", async (context) => {
    let aborted = false;
    const { hooksOf } = await connected(context, [
      { name: "throws", event: "Stop", run: () => Promise.reject(new Error("no database")) },
      { name: "nonsense", event: "Stop", run: () => ({ decision: "maybe" }) as never },
      {
        name: "slow",
        event: "Stop",
        timeoutMs: 8000,
        async run(_, { signal }) {
          await once(signal, "abort");
          aborted = true;
        },
      },
    ]);

    expect(await hooksOf("Stop")).toMatchObject([
      { cause: "callback_error", message: expect.stringContaining("no database") },
      { cause: "bad_reply" },
      { cause: "timeout" },
    ]);
    await until(() => aborted, "the callback's signal");
  });

  it("observe through the queue, and are tried again after a throw", async (context) => {
    let calls = 0;
    const run = () => (++calls === 1 ? Promise.reject(new Error("not yet")) : undefined);
    const { tenant, send } = await connected(context, [{ name: "log", event: "on_error", retryScheduleMs: [0], run }]);

    await send("on_error", { error: "boom" });
    await until(async () => (await deliveries(tenant, "status=succeeded"))[0], "the second attempt");
    expect(calls).toBe(2);
  });
});

describe.concurrent("the connection", () => {
  it("rejects with the reason when it cannot start", async (context) => {
    const { options } = await connected(context, []);
    const refusal = (more: object) => expect(connectDevice({ ...options, ...more })).rejects;

    await refusal({ leaseSeconds: 10 }).toThrow("60 to 3600");
    await refusal({ hooks: Array(129).fill(noPush) }).toThrow("at most 128");
    await refusal({ hooks: [{ ...noPush, event: "pre_tool_use" }] }).toThrow("Did you mean PreToolUse");
    await refusal({ key: "wrong" }).toMatchObject({ reason: "refused" });
  });

  it("keeps a gate shut after close, and opens it at release", async (context) => {
    const { device, options, hooksOf } = await connected(context, [{ ...noPush, timeoutMs: 2000 }]);
    const successor = await connectDevice(options);
    expect(await device.closed).toMatchObject({ reason: "replaced" });

    successor.close();
    expect(await hooksOf("PreToolUse")).toMatchObject([{ cause: "device_offline", blocked: true }]);
    await successor.release();
    expect(await hooksOf("PreToolUse")).toEqual([]);
  });

  it("comes back after the network is cut, and a background command's result is not lost", async (context) => {
    const { url, cut } = await cable(context);
    const command = "echo run >> runs.txt; sleep 1; cat runs.txt";
    const root = scratchDir({ "hooks.json": { hooks: { Notification: [{ hooks: [{ type: "command", command }] }] } } });
    const more = { url, root, settings: [`${root}/hooks.json`] };
    const { tenant, send } = await connected(context, [noPush], more);

    await send("Notification");
    await until(async () => (await deliveries(tenant, "status=succeeded"))[0], "the start");
    const cutting = setInterval(cut, 20);
    await sleep(1500);
    clearInterval(cutting);

    const ended = await until(async () => (await deliveries(tenant)).find(({ result }) => result), "the result");
    expect((await tenant.api.get<{ result: object }>(`/v1/deliveries/${ended?.id}`)).result).toMatchObject({
      stdout: "run\n",
    });
    await until(async () => (await send("PreToolUse", bash("ls"))).text === "", "the gate to answer again");
  });
});
