import { setTimeout as sleep } from "node:timers/promises";
import { beforeAll, describe, expect, it } from "vitest";
import { HEADER } from "../../../shared/protocol/headers.ts";
import type { HookDefinition } from "../../../shared/protocol/hook.ts";
import { SLOT_LEASE_MS } from "../../../shared/protocol/model-slots.ts";
import { type ServedGateway, startGateway, startServe, type TestGateway } from "../../support/gateway.ts";
import { judgedTenant, PASS, sendAndLeave } from "../../support/judged-tenant.ts";
import { type ModelRequest, textOf } from "../../support/model.ts";
import { bash, payload } from "../../support/payloads.ts";
import { startReceiver } from "../../support/receiver.ts";
import type { CallOptions } from "../../support/tenant.ts";
import { until } from "../../support/wait.ts";

const times = <Item>(count: number, make: (index: number) => Item) =>
  Array.from({ length: count }, (_, index) => make(index));
const PATIENT = { timeoutMs: 300_000, onFailure: "block" } as const;
/** Half of them are agent hooks, which share the count. */
const modelHooks = (count: number, fields: object = PATIENT) =>
  times(count, (index) => ({
    ...fields,
    handler: { type: index % 2 ? "agent" : "prompt", prompt: `${index}` } as const,
  }));

/** Not the shared gateway, where other files' work could hold up a lease's renewal. It has Cloudflare's limit. */
let quiet: Awaited<ReturnType<typeof startGateway>>;
/** Started before any test's clock runs, because a launch can hold up everything else on a small machine. */
let killable: ServedGateway;
beforeAll(async () => {
  [quiet, killable] = await Promise.all([startGateway({ vars: { OUTBOUND_CONNECTIONS: 6 } }), startServe()]);
  return () => Promise.all([quiet.stop(), killable.stop()]);
});

/** A tenant whose model answers only when it is told to. */
async function heldTenant(hooks: Partial<HookDefinition>[], gateway: TestGateway = quiet) {
  const held: (() => void)[] = [];
  const { tenant, model } = await judgedTenant(
    () => new Promise((answer) => held.push(() => answer(PASS))),
    hooks,
    gateway,
  );
  model.sendsHeadersFirst = true;

  return {
    tenant,
    model,
    send: (changes: object = {}, options?: CallOptions) =>
      tenant.send("PreToolUse", bash("ls", changes), options).catch(() => undefined),
    answerOne: () => held.shift()?.(),
    answerAll() {
      model.script = () => PASS;
      for (const answer of held.splice(0)) answer();
    },
    /** Waits for this many open requests, and then a while longer for any that should not come. */
    async settlesAt(count: number) {
      await until(
        () => model.open === count,
        () => `${count} open requests, not ${model.open}`,
      );
      await sleep(300);
      expect(model.open).toBe(count);
    },
  };
}

const expectAllPassed = async (answers: Promise<{ status: number; text: string } | undefined>[]) =>
  expect(await Promise.all(answers)).toMatchObject(answers.map(() => ({ status: 200, text: "" })));

describe.concurrent("slots", () => {
  it("one event with 30 hooks runs 12 at once, and all of them in the end", async () => {
    const { model, send, settlesAt, answerAll } = await heldTenant(modelHooks(30));
    const answer = send();
    await settlesAt(12);
    answerAll();

    await expectAllPassed([answer]);
    expect([model.mostOpen, model.requests.length]).toEqual([12, 30]);
  });

  it("waiting for a turn spends none of a hook's timeout", async () => {
    const thirteenth = { ...PATIENT, timeoutMs: 8000 };
    const { tenant, settlesAt, answerAll } = await heldTenant([...modelHooks(12), thirteenth]);
    const answer = tenant.send("PreToolUse");
    await settlesAt(12);
    await sleep(thirteenth.timeoutMs);
    answerAll();

    await expectAllPassed([answer]);
    expect((await tenant.trace(await answer)).hooks[12]?.notes).toEqual([expect.stringContaining("for its turn")]);
  });

  it("a session and its subagents run 24 at once, however long they hold their slots", async () => {
    const { model, send, settlesAt, answerAll } = await heldTenant(modelHooks(5));
    const answers = times(12, (index) => send(index % 2 ? { agent_id: `a${index}` } : {}));
    await settlesAt(24);
    await sleep(SLOT_LEASE_MS + 1500);
    answerAll();

    await expectAllPassed(answers);
    expect([model.mostOpen, model.requests.length]).toEqual([24, 60]);
  });

  it("12 more run once they have waited longer than their event's timeout", async () => {
    const impatient = modelHooks(10, { event: "UserPromptSubmit", timeoutMs: 8000 });
    const { tenant, model, send, settlesAt, answerAll } = await heldTenant([...modelHooks(12), ...impatient]);
    const holders = times(2, () => send());
    await settlesAt(24);

    const sentAtMs = Date.now();
    const overdue = times(3, () => tenant.send("UserPromptSubmit"));
    await until(() => model.open > 24, "an overdue hook");
    expect(Date.now() - sentAtMs).toBeGreaterThanOrEqual(7990);
    await settlesAt(36);
    answerAll();

    await Promise.all([...holders, ...overdue]);
    expect([model.mostOpen, model.requests.length]).toEqual([36, 54]);
  });

  it("those that wait start in order of arrival", async () => {
    const arrivals = await startReceiver();
    const { tenant, model, send, settlesAt, answerOne, answerAll } = await heldTenant([
      ...modelHooks(12),
      { ...PATIENT, event: "UserPromptSubmit" },
      { ...PATIENT, event: "UserPromptSubmit", handler: arrivals.handler },
    ]);
    const answers = times(2, () => send());
    await settlesAt(24);
    for (const prompt of ["first", "second", "third", "fourth"]) {
      answers.push(tenant.send("UserPromptSubmit", payload("UserPromptSubmit", { prompt })));
      await until(() => arrivals.requests.at(-1)?.json.prompt === prompt, "the event to arrive");
      await sleep(200);
    }

    for (const count of [25, 26, 27, 28]) {
      answerOne();
      await until(() => model.requests.length === count, "the next hook");
    }
    answerAll();
    await expectAllPassed(answers);
    const promptOf = (request: ModelRequest) => /"prompt":"(\w+)"/.exec(textOf(request))?.[1];
    expect(model.requests.slice(24).map(promptOf)).toEqual(["first", "second", "third", "fourth"]);
  });

  it("other sessions, other senders and other kinds of hook do not share the count", async () => {
    const receiver = await startReceiver();
    const { tenant, send, settlesAt, answerAll } = await heldTenant([
      ...modelHooks(12),
      { event: "Stop", handler: receiver.handler },
    ]);
    const key = await tenant.key("ingest", "other-laptop");
    const answers = times(3, () => [send(), send({ session_id: "other" }), send({}, { key })]).flat();
    await settlesAt(72);

    await tenant.send("Stop");
    expect(receiver.requests).toHaveLength(1);
    answerAll();
    await expectAllPassed(answers);
  });

  it("shadow hooks have a count of their own, and hold up no verdict", async () => {
    const shadows = modelHooks(12, { ...PATIENT, event: "UserPromptSubmit", mode: "shadow" });
    const { tenant, model, send, settlesAt, answerAll } = await heldTenant([...modelHooks(12), ...shadows]);
    await Promise.all(times(3, () => tenant.send("UserPromptSubmit")));
    await settlesAt(24);

    const answers = times(2, () => send());
    await settlesAt(48);
    answerAll();
    await expectAllPassed(answers);
    expect(model.mostOpen).toBe(48);
  });

  it.each(["a deadline", "a caller that leaves"])("come back after %s, from running and waiting hooks", async (end) => {
    const { tenant, model, send, settlesAt, answerAll } = await heldTenant(modelHooks(15));
    if (end === "a deadline") {
      await Promise.all(times(4, () => send({}, { headers: { [HEADER.timeoutMs]: "10000" } })));
    } else {
      const callers = times(4, () => sendAndLeave(tenant));
      await settlesAt(24);
      for (const leave of callers) leave();
    }
    // A waiting hook can take a freed slot just before its own end is noticed.
    await until(() => model.open === 0 && sleep(300).then(() => model.open === 0), "every request to stay closed");
    expect(model.requests.length).toBeGreaterThanOrEqual(24);

    const answers = times(3, () => send());
    await settlesAt(24);
    answerAll();
    await expectAllPassed(answers);
  });

  it("come back after a kill", async () => {
    const { model, send, settlesAt, answerAll } = await heldTenant(modelHooks(12), killable);
    // A local gateway has more connections, so there the count does not rest on headers that come early.
    model.sendsHeadersFirst = false;
    const lost = times(3, () => send());
    await settlesAt(24);
    await killable.kill();
    await Promise.all([...lost, settlesAt(0), killable.restart()]);

    const answers = times(3, () => send());
    await settlesAt(24);
    answerAll();
    await expectAllPassed(answers);
    expect(model.mostOpen).toBe(24);
  });
});
