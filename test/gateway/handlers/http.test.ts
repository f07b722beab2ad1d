import { createHmac } from "node:crypto";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { Webhook } from "standardwebhooks";
import { describe, it } from "vitest";
import { blockOf, passedOver } from "../../support/answers.ts";
import { sharedGateway, startGateway } from "../../support/gateway.ts";
import { tenantWithHooks } from "../../support/hooks.ts";
import { bash } from "../../support/payloads.ts";
import { reply, startReceiver } from "../../support/receiver.ts";

const secretOf = (text) => `whsec_${Buffer.from(text.repeat(6)).toString("base64")}`;

/** A verifier that takes the secret's text as its key, as the conversation dialect's does. */
function verifiesAsText(secret, { headers, text }) {
  const signed = `${headers["webhook-id"]}.${headers["webhook-timestamp"]}.${text}`;
  const expected = createHmac("sha256", secret).update(signed).digest("base64");
  return headers["webhook-signature"].split(" ").includes(`v1,${expected}`);
}

async function setUp(handler, script?, gateway = sharedGateway()) {
  const [tenant, receiver] = await Promise.all([gateway.tenant(), startReceiver(script)]);
  const hook = await tenant.hook({ handler: { ...receiver.handler, ...handler } });
  return { tenant, receiver, hook };
}

describe.concurrent("signing", () => {
  it("satisfies both kinds of verifier, on a body that is not ASCII", async ({ expect }) => {
    const secret = secretOf("first");
    const { tenant, receiver } = await setUp({ secret });
    await tenant.send("PreToolUse", bash("echo ñ🐢"));

    const [request] = receiver.requests;
    expect(new Webhook(secret).verify(request.text, request.headers)).toEqual(bash("echo ñ🐢"));
    expect(verifiesAsText(secret, request)).toBe(true);
    expect(() => new Webhook(secretOf("other")).verify(request.text, request.headers)).toThrow();
  });

  it("takes any text as a secret", async ({ expect }) => {
    const { tenant, receiver } = await setUp({ secret: "not base64, żółw!" });
    await tenant.send("PreToolUse");
    expect(verifiesAsText("not base64, żółw!", receiver.requests[0])).toBe(true);
  });

  it("goes on with the old secret beside a new one, through later edits", async ({ expect }) => {
    const { tenant, receiver, hook } = await setUp({ secret: secretOf("first") });
    const rotated = await tenant.api.patch(`/v1/hooks/${hook.id}`, { handler: { secret: secretOf("second") } });
    await tenant.api.patch(`/v1/hooks/${hook.id}`, { ...rotated, name: "renamed" });
    await tenant.send("PreToolUse");

    const [{ text, headers }] = receiver.requests;
    for (const name of ["first", "second"])
      expect(() => new Webhook(secretOf(name)).verify(text, headers)).not.toThrow();
  });
});

describe.concurrent("headers", () => {
  it("read only the tenant's secrets that both lists allow", async ({ expect }) => {
    const { tenant, receiver } = await setUp({
      headers: { A: "Bearer $ONE/${ONE}", B: "[$TWO][$UNLISTED][$UNSET][$ENCRYPTION_KEY]", C: "$lower ${ONE:-x}" },
      allowedEnvVars: ["ONE", "TWO", "UNSET", "ENCRYPTION_KEY"],
    });
    for (const name of ["ONE", "TWO", "UNLISTED"]) await tenant.api.put(`/v1/secrets/${name}`, { value: "$&\r\nX: 1" });
    await tenant.api.patch("/v1/settings", { httpHookAllowedEnvVars: ["ONE", "UNLISTED", "UNSET", "ENCRYPTION_KEY"] });

    const trace = await tenant.trace(await tenant.send("PreToolUse"));
    expect(receiver.requests[0].headers).toMatchObject({
      a: "Bearer $&X: 1/$&X: 1",
      b: "[][][][]",
      c: "$lower ${ONE:-x}",
    });
    expect(trace.hooks[0].notes).toHaveLength(4);
  });

  it("do not pass on the agent's key", async ({ expect }) => {
    const { tenant, receiver } = await setUp({});
    await tenant.send("PreToolUse");
    expect(JSON.stringify(receiver.requests[0].headers)).not.toContain(tenant.adminKey);
  });
});

describe.concurrent("an http hook", () => {
  it("is not called unless allowedHttpHookUrls lists it", async ({ expect }) => {
    const { tenant, receiver } = await setUp({});
    await tenant.api.patch("/v1/settings", { allowedHttpHookUrls: [] });
    expect((await tenant.trace(await tenant.send("PreToolUse"))).hooks).toMatchObject([{ cause: "url_refused" }]);
    expect(receiver.requests).toHaveLength(0);

    const noScheme = await tenant.request("PATCH", "/v1/settings", { allowedHttpHookUrls: ["127.0.0.1:*"] });
    expect(noScheme.json.error.details).toMatchObject([{ path: "allowedHttpHookUrls[0]" }]);

    await tenant.api.patch("/v1/settings", { allowedHttpHookUrls: ["http://127.0.0.1:*"] });
    await tenant.send("PreToolUse");
    expect(receiver.requests).toHaveLength(1);
  });

  it("does not follow a redirect, and shows where it pointed", async ({ expect }) => {
    const target = await startReceiver();
    const { tenant } = await setUp({}, reply.status(307, "", { location: target.url }));
    expect((await tenant.trace(await tenant.send("PreToolUse"))).hooks[0].reply).toContain(target.url);
    expect(target.requests).toEqual([]);
  });

  it("does not tell the agent where a redirect pointed, since that repeats the URL", async ({ expect }) => {
    const { tenant } = await setUp({ onFailure: "block" }, reply.status(308, "", { location: "/services/token/" }));
    expect((await tenant.send("PreToolUse")).json).toEqual(blockOf("PreToolUse", expect.not.stringContaining("token")));
  });

  it("shares a limit on large replies with the event's other hooks", async ({ expect }) => {
    const large = { reply: " ".repeat(9 * 2 ** 20) };
    const { tenant } = await tenantWithHooks(
      large,
      { ...large, stage: 1 },
      { ...large, stage: 2 },
      { reply: "{}", stage: 3 },
    );
    const { hooks } = await tenant.trace(await tenant.send("PreToolUse"));
    expect(hooks.map(({ cause }) => cause)).toEqual([undefined, undefined, "reply_too_large", undefined]);
  });

  it("reads a compressed reply, and counts its size unpacked", async ({ expect }) => {
    const gzipped = (text) => reply.status(200, gzipSync(text), { "content-encoding": "gzip" });
    const deny = blockOf("PreToolUse", "no");
    const { tenant } = await tenantWithHooks(
      { reply: gzipped(JSON.stringify(deny)) },
      { reply: gzipped(" ".repeat(2 ** 24)) },
    );

    const sent = await tenant.send("PreToolUse");
    expect(sent.json).toEqual({ ...deny, ...passedOver("hook-2") });
    expect((await tenant.trace(sent)).hooks[1].cause).toBe("reply_too_large");
  });

  it("times out on a reply that never ends", async ({ expect }) => {
    const { tenant } = await tenantWithHooks({ timeoutMs: 300, reply: reply.raw((response) => response.write("{")) });
    expect((await tenant.trace(await tenant.send("PreToolUse"))).hooks).toMatchObject([{ cause: "timeout" }]);
  });

  it("cannot loop through the gateway", async ({ expect }) => {
    const tenant = await sharedGateway().tenant();
    const url = `${tenant.url}/v1/events/claude-code/PreToolUse`;
    await tenant.hook({ handler: { type: "http", url, headers: { authorization: `Bearer ${tenant.adminKey}` } } });

    expect((await tenant.trace(await tenant.send("PreToolUse"))).hooks).toMatchObject([{ httpStatus: 508 }]);
    expect(await tenant.api.list("/v1/traces")).toHaveLength(1);
  });

  it("does not spend its timeout waiting for one of the platform's connections", async ({ expect }) => {
    const gateway = await startGateway({ vars: { OUTBOUND_CONNECTIONS: 1 } });
    try {
      const [tenant, stuck, healthy] = await Promise.all([
        gateway.tenant(),
        startReceiver(reply.hang()),
        startReceiver(),
      ]);
      await tenant.hook({ handler: stuck.handler, timeoutMs: 3000 });
      await tenant.hook({ handler: healthy.handler, timeoutMs: 2000 });

      const { hooks } = await tenant.trace(await tenant.send("PreToolUse"));
      expect(hooks).toMatchObject([{ cause: "timeout" }, { outcome: "answered" }]);
      expect(hooks[1].durationMs).toBeGreaterThan(2000);
    } finally {
      await gateway.stop();
    }
  });
});

it("keeps secrets out of the API, traces, answers and the disk, even when a receiver echoes them", async ({
  expect,
}) => {
  const gateway = await startGateway();
  const handler = {
    secret: "whsec_c2lnbmluZy1zZWNyZXQ=",
    headers: { Authorization: "Bearer literal-token", "X-Team": "platform", "X-Api-Key": "$STORED" },
    allowedEnvVars: ["STORED"],
  };
  const { tenant, hook } = await setUp(
    handler,
    reply.status(500, ({ headers }) => headers),
    gateway,
  );
  await tenant.api.put("/v1/secrets/STORED", { value: 'stored "value"' });
  await tenant.api.patch(`/v1/hooks/${hook.id}`, { onFailure: "block" });

  const sent = await tenant.send("PreToolUse", bash(`echo ${tenant.adminKey}`));
  const trace = await tenant.trace(sent);
  const shown = await Promise.all(["hooks", "secrets", "keys"].map((list) => tenant.api.list(`/v1/${list}`)));
  await gateway.stop();

  const files = readdirSync(gateway.dataDir, { recursive: true, withFileTypes: true }).filter((entry) =>
    entry.isFile(),
  );
  const disk = files.map(({ parentPath, name }) => readFileSync(join(parentPath, name), "latin1")).join();
  expect(trace.hooks[0].reply).toContain("platform");
  expect(shown[0][0].handler.headers).toEqual({ ...handler.headers, Authorization: "[redacted]" });
  for (const text of [sent.text, JSON.stringify([trace, shown]), disk]) {
    expect(text.match(new RegExp(`c2lnbmluZy|literal-token|stored \\W*value|${tenant.adminKey}`))?.[0]).toBeUndefined();
  }
});
