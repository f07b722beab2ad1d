import { Webhook } from "standardwebhooks";
import { describe, expect, it } from "vitest";
import {
  backlog,
  deliveries,
  deliveryWith,
  eventsIn,
  feed,
  notify,
  SENDING,
  SIGNING_SECRET,
  upTo,
} from "../../support/deliveries.ts";
import { sharedGateway } from "../../support/gateway.ts";
import { bash, payload } from "../../support/payloads.ts";
import { type Received, reply, startReceiver } from "../../support/receiver.ts";

const gateway = sharedGateway();

function verify({ bytes, headers }: Received, secret = SIGNING_SECRET) {
  return new Webhook(secret).verify(bytes, headers as Record<string, string>);
}

describe("a non-blocking hook", () => {
  it("gets a signed request that names the sender, the trace and the delivery", async () => {
    const tenant = await gateway.tenant();
    const audit = await feed(tenant, "thanks", { mode: undefined });
    const sent = await notify(tenant, 1, "session", { key: await tenant.key("ingest", "laptop") });

    const [request] = await audit.received();
    const delivery = await deliveryWith(tenant, "status=succeeded");
    expect(verify(request)).toMatchObject({ n: 1 });
    expect(request.headers).toMatchObject({
      "webhook-id": delivery.id,
      "hookyard-sender": "laptop",
      "hookyard-trace-id": sent.traceId,
      "hookyard-sequence": String(delivery.sequence),
    });
    expect(delivery).toMatchObject({ payload: request.text, attempts: [{ httpStatus: 200, response: "thanks" }] });
    expect((await tenant.trace(sent)).hooks).toMatchObject([{ outcome: "queued", deliveryId: delivery.id }]);
  });

  it("gets 5 MB with big integers and emoji byte for byte, as does a second hook", async () => {
    const tenant = await gateway.tenant();
    const feeds = [await feed(tenant), await feed(tenant)];
    const body = `{ "session_id":"s", "b":9007199254740993,"2":1.10, "message":"${"ñ🐢\\u00e9x".repeat(400_000)}" }\n`;
    expect(Buffer.byteLength(body)).toBeGreaterThan(5_000_000);
    expect((await tenant.send("Notification", body)).status).toBe(200);

    for (const { received } of feeds) {
      const [request] = await received();
      expect(request.bytes.equals(Buffer.from(body))).toBe(true);
      verify(request);
    }
    const shown = await deliveryWith(tenant, "status=succeeded");
    expect(shown.payloadTruncated).toBe(true);
    expect(body.startsWith(shown.payload ?? "missing")).toBe(true);
  });

  it("gets the event as it arrived, or with afterVerdict as it was rewritten and judged", async () => {
    const tenant = await gateway.tenant();
    const rewrite = {
      hookEventName: "PreToolUse",
      permissionDecision: "ask",
      permissionDecisionReason: "Sür?",
      updatedInput: { command: "ls" },
    };
    await tenant.hook({ handler: (await startReceiver({ hookSpecificOutput: rewrite })).handler });
    const before = await feed(tenant, "", { event: "PreToolUse" });
    const after = await feed(tenant, "", { event: "PreToolUse", afterVerdict: true });
    await tenant.send("PreToolUse", bash("rm -r ."));

    const [[original], [judged]] = [await before.received(), await after.received()];
    expect(original.json.tool_input.command).toBe("rm -r .");
    expect(judged.json.tool_input.command).toBe("ls");
    expect(judged.headers).toMatchObject({ "hookyard-verdict": "ask", "hookyard-verdict-reason": "S%C3%BCr%3F" });
  });

  it("is not stored for an event that its filters pass over", async () => {
    const tenant = await gateway.tenant();
    await feed(tenant, "", { event: "PreToolUse", if: "Bash(git push *)" });
    const sent = await tenant.send("PreToolUse", bash("ls"));

    expect(await deliveries(tenant)).toEqual([]);
    expect((await tenant.trace(sent)).hooks).toMatchObject([{ outcome: "skipped", skipReason: "if" }]);
  });

  it("gets an event once for each Idempotency-Key, even when the copies come together", async () => {
    const tenant = await gateway.tenant();
    const audit = await feed(tenant);
    const send = (n: number, key: string) => notify(tenant, n, "session", { headers: { "idempotency-key": key } });

    await Promise.all(upTo(5).map(() => send(1, "first")));
    const repeat = await send(1, "first");
    await send(2, "second");

    await audit.received(2);
    expect(audit.numbers()).toEqual([1, 2]);
    expect((await tenant.trace(repeat)).hooks).toMatchObject([{ outcome: "skipped", skipReason: "duplicate" }]);
  });

  it("is signed with both secrets after a rotation", async () => {
    const tenant = await gateway.tenant();
    const audit = await feed(tenant);
    const secret = `whsec_${Buffer.from("the secret that follows").toString("base64")}`;
    await tenant.api.patch(`/v1/hooks/${audit.hook.id}`, { handler: { ...audit.handler, secret } });
    await notify(tenant, 1);

    const [request] = await audit.received();
    expect([verify(request), verify(request, secret)]).toMatchObject([{ n: 1 }, { n: 1 }]);
  });
});

describe("order and isolation", () => {
  it.each(SENDING)(
    "%s, keeps first attempts in order in 20 sessions of 200 events, with a receiver of varying speed",
    async (_, fields) => {
      const tenant = await gateway.tenant();
      const audit = await feed(
        tenant,
        (request, response) => {
          const turn = audit.requests.length;
          if (turn % 97 === 0) return reply.status(500)(request, response);
          return reply.after(turn % 701 === 0 ? 700 : (turn * 7) % 9)(request, response);
        },
        fields,
      );
      await Promise.all(
        upTo(20).map(async (session) => {
          for (const n of upTo(200)) await notify(tenant, n, `session-${session}`);
        }),
      );

      const firstAttempts = () => new Map(audit.requests.flatMap(eventsIn).map((event) => [event.id, event]));
      await expect.poll(() => firstAttempts().size, { timeout: 120_000 }).toBe(4000);
      const arrivals = [...firstAttempts().values()].map(({ payload, sequence }) => ({ ...payload, sequence }));
      for (const session of upTo(20)) {
        const own = arrivals.filter(({ session_id }) => session_id === `session-${session}`);
        const sequences = own.map(({ sequence }) => sequence);
        expect(own.map(({ n }) => n)).toEqual(upTo(200));
        expect(sequences).toEqual([...new Set(sequences)].sort((a, b) => a - b));
      }
    },
    400_000,
  );

  it.each(SENDING)(
    "%s, delivers to other hooks and tenants while 200 deliveries hang, and limits the hanging hook",
    async (_, fields) => {
      const [tenant, neighbour] = [await gateway.tenant(), await gateway.tenant()];
      const stuck = await feed(tenant, reply.hang(), fields);
      const healthy = await feed(tenant, "", { event: "SessionEnd" });
      const next = await feed(neighbour);
      await Promise.all(upTo(200).map((n) => notify(tenant, n, `session-${n}`)));
      await stuck.received(24);

      await Promise.all([tenant.send("SessionEnd"), notify(neighbour, 1)]);
      await Promise.all([healthy.received(), next.received()]);
      expect(stuck.requests).toHaveLength(24);
      expect((await backlog(tenant)).hooks).toContainEqual(
        expect.objectContaining({ hookId: stuck.hook.id, pending: 200 }),
      );
      await tenant.api.delete(`/v1/hooks/${stuck.hook.id}`);
      await stuck.close();
    },
  );

  it.each(SENDING)("%s, delivers a large body while other hooks of the tenant hang on theirs", async (_, fields) => {
    const tenant = await gateway.tenant();
    const stuck = await Promise.all(upTo(4).map(() => feed(tenant, reply.hang(), fields)));
    const healthy = await feed(tenant, "", { event: "SessionEnd", ...fields });
    const message = "x".repeat(8_000_000);
    await tenant.send("Notification", payload("Notification", { message }));
    await Promise.all(stuck.map(({ received }) => received()));

    await tenant.send("SessionEnd", payload("SessionEnd", { message }));
    await healthy.received();
    expect((await deliveries(tenant, "event=Notification")).map(({ attemptCount }) => attemptCount)).toEqual([
      0, 0, 0, 0,
    ]);
    for (const { hook } of stuck) await tenant.api.delete(`/v1/hooks/${hook.id}`);
    await Promise.all(stuck.map(({ close }) => close()));
  });

  it("does not keep other sessions behind one whose request hangs", async () => {
    const tenant = await gateway.tenant();
    const audit = await feed(tenant, ({ json }) => (json.n === 30 ? reply.hang()() : ""));
    await tenant.api.post(`/v1/hooks/${audit.hook.id}/pause`);
    await Promise.all(upTo(100).map((n) => notify(tenant, n, `session-${n}`)));
    await tenant.api.post(`/v1/hooks/${audit.hook.id}/resume`);

    await expect.poll(() => backlog(tenant)).toMatchObject({ succeeded: 99, pending: 1 });
    expect(await deliveries(tenant, "status=pending")).toMatchObject([{ sessionId: "session-30", attemptCount: 0 }]);
    await audit.close();
  });

  it.each([
    [false, [0, 1, 2, 0]],
    [true, [0, 0, 1, 2]],
  ])("with ordered: %s, a failure and its retry give %j", async (ordered, expected) => {
    const tenant = await gateway.tenant();
    const audit = await feed(tenant, reply.inTurn(reply.status(500), ""), { ordered, retryScheduleMs: [600_000] });
    await notify(tenant, 0);
    await notify(tenant, 1);
    await expect.poll(async () => (await deliveries(tenant)).at(-1)?.nextAttemptAt).toBeDefined();
    await notify(tenant, 2);
    await notify(tenant, 9, "another session");

    await expect.poll(() => backlog(tenant)).toMatchObject({ pending: ordered ? 3 : 1 });
    await tenant.api.post(`/v1/deliveries/${audit.requests[0]?.headers["webhook-id"]}/resend`);
    await audit.received(5);
    expect(audit.numbers().filter((n) => n !== 9)).toEqual(expected);
  });

  it("lets an ordered session go on once its failing delivery is dead", async () => {
    const tenant = await gateway.tenant();
    const script = (...[request, response]: Parameters<ReturnType<typeof reply.status>>) =>
      reply.status(request.json.n === 0 ? 400 : 200)(request, response);
    const audit = await feed(tenant, script, { ordered: true, retryScheduleMs: [100, 100] });
    for (const n of upTo(3)) await tenant.send("Notification", payload("Notification", { n }));

    await audit.received(5);
    expect(audit.numbers()).toEqual([0, 0, 0, 1, 2]);
  });
});
