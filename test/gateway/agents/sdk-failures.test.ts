import { describe, expect, it, vi } from "vitest";
import { agentAt, agentOf, CONTINUE, chatWith } from "../../support/agent.ts";
import { tenantWith } from "../../support/conversation.ts";
import { reply, startReceiver } from "../../support/receiver.ts";

describe.concurrent("failures", () => {
  const failureMessage = "Back soon.";

  it.each([
    ["unreachable", reply.reset()],
    ["timeout", reply.hang(), 50],
    ["bad_answer", "<html>Sign in</html>"],
    ["bad_answer", reply.status(302, "", { location: "/elsewhere" })],
    ["unauthorized", reply.status(401, { error: { code: "unauthorized", message: "Revoked" } })],
  ])(
    "a gateway that gives no verdict (%s) blocks, except where the developer chose otherwise",
    async (code, script, timeoutMs) => {
      const gateway = await startReceiver(script);
      const onError = vi.fn();
      const options = {
        failureMessage,
        onError,
        timeoutMs,
        onFailure: { pre_tool_call: "continue", post_tool_call: "continue" },
      };
      const chat = agentAt(gateway.url, options).conversation({ isNew: false });

      expect(await chat.turn("Hi", () => "Hello")).toMatchObject({
        text: failureMessage,
        blocked: { failure: { code } },
      });
      expect(await chat.tool("find", () => "found")({})).toBe("found");
      expect(onError).toHaveBeenCalledTimes(3);
      await gateway.close();
    },
  );

  it("a hook that fails blocks with the failure message, whatever the developer chose", async () => {
    const { chat } = await chatWith([["on_user_message", reply.status(500)]], {
      failureMessage,
      onFailure: "continue",
    });
    expect(await chat.turn("Hi", () => "Hello")).toMatchObject({
      text: failureMessage,
      blocked: { failure: { code: "http_status" } },
    });
  });

  it("a block without a message shows the developer's", async () => {
    const { chat } = await chatWith([["on_user_message", { decision: "block", reason: "Private" }]], {
      blockMessage: "No.",
    });
    expect((await chat.turn("Hi", () => "Hello")).text).toBe("No.");
  });

  it.each([
    ["closed", reply.raw((response) => response.socket.end())],
    ["reset", reply.reset()],
  ])("a gate whose connection was %s is not sent again, since its hooks may have run", async (_, script) => {
    const gateway = await startReceiver(reply.inTurn(script, CONTINUE));
    const chat = agentAt(gateway.url).conversation({ isNew: false });

    expect(await chat.turn("Hi", () => "Hello")).toMatchObject({ blocked: { failure: { code: "unreachable" } } });
    expect(gateway.requests).toHaveLength(1);
  });

  it("a timeout of Infinity waits", async () => {
    const gateway = await startReceiver(reply.after(20, CONTINUE));
    const hookyard = agentAt(gateway.url, { timeoutMs: Infinity });

    expect(await hookyard.conversation().turn("Hi", () => "Hello")).toEqual({ text: "Hello" });
    hookyard.emit("on_handoff");
    expect(await hookyard.flush(Infinity)).toBe(true);
  });

  it("a missing URL or key is refused at once", () => {
    expect(() => agentAt("gateway.example")).toThrow("HOOKYARD_URL");
    expect(() => agentAt("https://gateway.example", { key: "" })).toThrow("HOOKYARD_KEY");
  });
});

it("a connection that was closed while a synchronous tool ran is not used again", async () => {
  const sockets = new Set();
  const gateway = await startReceiver((_, response) => {
    sockets.add(response.socket);
    return CONTINUE;
  });
  const chat = agentAt(gateway.url).conversation({ isNew: false });
  await Promise.all(["a", "b", "c"].map((query) => chat.gate("on_user_message", { query })));

  const slow = chat.tool("slow", () => {
    for (const socket of sockets) socket.destroy();
    return Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1100);
  });
  expect(await slow({})).toBe("timed-out");
});

describe.concurrent("events that cannot block", () => {
  it("are retried under one key, in order, and delivered once though an answer was lost", async () => {
    const { tenant, receivers } = await tenantWith(["on_goal_complete", undefined, { ordered: true }]);
    const attempts = [];
    const losingAnswers = async (url, init) => {
      const response = await fetch(url, init);
      attempts.push([JSON.parse(init.body).goal, init.headers["idempotency-key"]]);
      return attempts.length <= 2 ? new Response(null, { status: 502 }) : response;
    };
    const hookyard = agentOf(tenant, { fetch: losingAnswers });
    const chat = hookyard.conversation({ isNew: false });

    for (const goal of ["a", "b", "c"]) chat.emit("on_goal_complete", { goal });
    expect(await hookyard.flush(30_000)).toBe(true);

    expect(attempts.map(([goal]) => goal)).toEqual(["a", "a", "a", "b", "c"]);
    expect(new Set(attempts.map(([, key]) => key)).size).toBe(3);
    expect((await receivers[0].received(3)).map(({ json }) => json.goal)).toEqual(["a", "b", "c"]);
  });

  it("delay neither a gate nor another conversation", async () => {
    const gateway = await startReceiver(({ json }) => (json.event === "on_handoff" ? reply.hang()() : CONTINUE));
    const hookyard = agentAt(gateway.url, { retryForMs: 0 });
    const stuck = hookyard.conversation({ isNew: false });
    stuck.emit("on_handoff");
    hookyard.conversation();

    expect((await stuck.turn("Hi", () => "Hello")).text).toBe("Hello");
    await gateway.received(3);
    expect(await hookyard.flush(10)).toBe(false);
    await gateway.close();
  });

  it("are given up and reported when no retry can help, and those behind them go on", async () => {
    const gateway = await startReceiver(reply.inTurn(reply.status(422, { error: { code: "invalid" } }), CONTINUE));
    const codes = [];
    const hookyard = agentAt(gateway.url, { onError: ({ code }) => codes.push(code) });
    hookyard.emit("on_scheduled_run", { output: 1n });
    hookyard.emit("on_scheduled_run", { output: "refused" });
    hookyard.emit("on_scheduled_run", { output: "fine" });

    expect(await hookyard.flush(30_000)).toBe(false);
    expect(codes).toEqual(["bad_event", "invalid"]);
    expect(gateway.requests.map(({ json }) => json.output)).toEqual(["refused", "fine"]);
  });

  it("are refused past the queue's limit, which every waiting flush tells, until there is room again", async () => {
    const codes = [];
    const fetch = vi.fn(async () => Response.json(CONTINUE));
    const hookyard = agentAt("https://gateway.example", { fetch, onError: ({ code }) => codes.push(code) });
    const emit = () => hookyard.emit("on_scheduled_run", { output: "x".repeat(10_000_000) });

    for (let count = 0; count < 4; count++) emit();
    expect(await Promise.all([hookyard.flush(30_000), hookyard.flush(30_000)])).toEqual([false, false]);
    emit();
    expect(await hookyard.flush(30_000)).toBe(true);
    expect(codes).toEqual(["queue_full"]);
    expect(fetch).toHaveBeenCalledTimes(4);
  });

  it("wait as long as Retry-After says", async () => {
    const gateway = await startReceiver(reply.inTurn(reply.status(429, "", { "retry-after": "1" }), CONTINUE));
    const hookyard = agentAt(gateway.url);
    hookyard.emit("on_alert", { severity: "info" });

    expect(await hookyard.flush(30_000)).toBe(true);
    expect(gateway.requests[1].atMs - gateway.requests[0].atMs).toBeGreaterThan(900);
  });
});
