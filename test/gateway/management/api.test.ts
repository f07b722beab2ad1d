import { describe, it } from "vitest";
import { MAX_BODY_BYTES } from "../../../shared/protocol/limits.ts";
import { blockOf } from "../../support/answers.ts";
import { sharedGateway } from "../../support/gateway.ts";
import { tenantWithHooks } from "../../support/hooks.ts";
import { startReceiver } from "../../support/receiver.ts";

const handler = { type: "http", url: "https://policy.example.com/check" };
const DENY = blockOf("PreToolUse", "no");

describe.concurrent("a hook", () => {
  it.for([
    [{ event: "PreToolUse" }, { dialect: "claude-code", mode: "blocking", onFailure: "continue", timeoutMs: 600_000 }],
    [{ event: "UserPromptSubmit" }, { timeoutMs: 30_000 }],
    [{ event: "Stop", handler: { type: "agent", prompt: "Done?" } }, { timeoutMs: 60_000 }],
    [{ event: "SessionEnd" }, { mode: "non-blocking" }],
    [{ event: "Stop", handler: { type: "command", command: "true", async: true } }, { mode: "non-blocking" }],
    [{ event: "pre_query" }, { dialect: "agentheya", mode: "blocking", onFailure: "block", timeoutMs: 5000 }],
    [{ event: "on_alert" }, { mode: "non-blocking" }],
    [
      { handler: { ...handler, timeout: 1.5, onFailure: "block", if: "Bash" } },
      { timeoutMs: 1500, onFailure: "block", if: "Bash" },
    ],
  ])("%j gets the defaults %j", async ([fields, defaults], { expect }) => {
    const tenant = await sharedGateway().tenant();
    expect(await tenant.hook({ handler, ...fields })).toMatchObject({ enabled: true, ...defaults });
  });

  it.for([
    [{ name: undefined }, "name", "string"],
    [{ event: "preToolUse" }, "event", "Did you mean PreToolUse"],
    [{ timeout: 5 }, "", "timeout"],
    [{ handler: { type: "script" } }, "handler.type", 'Unknown hook type "script"'],
    [{ handler: { type: "callback" } }, "handler.type", "callback"],
    [{ handler: { type: "http", url: "file:///etc/hosts" } }, "handler.url", "https://"],
    [{ handler: { type: "http", url: "https://me:pw@example.com" } }, "handler.url", "header"],
    [{ handler: { ...handler, headers: { "Webhook-Id": "1" } } }, 'handler.headers["Webhook-Id"]', "itself"],
    [{ handler: { ...handler, headers: { "a b": "1" } } }, 'handler.headers["a b"]', "header name"],
    [{ handler: { ...handler, secret: "[redacted]" } }, "handler.secret", "stored value"],
    [{ event: "PostCompact", handler: { type: "prompt", prompt: "?" } }, "handler.type", "does not run prompt"],
    [{ event: "Stop", if: "Bash" }, "if", "cannot be filtered"],
    [{ event: "post_query" }, "mode", "Choose"],
    [{ event: "on_error", mode: "blocking" }, "mode", "only be observed"],
    [{ event: "pre_query", timeoutMs: 499 }, "timeoutMs", "500"],
    [{ ordered: true }, "mode", "deliveries"],
  ])("%j is refused at %s", async ([fields, path, words], { expect }) => {
    const tenant = await sharedGateway().tenant();
    const { status, json } = await tenant.request("POST", "/v1/hooks", {
      name: "x",
      event: "PreToolUse",
      handler,
      ...fields,
    });
    expect([status, json.error.details]).toEqual([422, [{ path, message: expect.stringContaining(words) }]]);
    expect(await tenant.api.list("/v1/hooks")).toEqual([]);
  });

  it("keeps what a patch leaves out, and returns to a default on null", async ({ expect }) => {
    const [tenant, receiver] = await Promise.all([sharedGateway().tenant(), startReceiver()]);
    const headers = { Authorization: "Bearer token", Old: "1" };
    const { id } = await tenant.hook({ matcher: "Bash", timeoutMs: 9, handler: { ...receiver.handler, headers } });

    const patch = { timeoutMs: null, handler: { headers: { Old: null, New: "2" } } };
    expect(await tenant.api.patch(`/v1/hooks/${id}`, patch)).toMatchObject({ id, matcher: "Bash", timeoutMs: 600_000 });
    await tenant.send("PreToolUse");
    const { authorization, old, new: added } = receiver.requests[0].headers;
    expect([authorization, old, added]).toEqual(["Bearer token", undefined, "2"]);

    const command = { type: "command", command: "true" };
    expect((await tenant.api.patch(`/v1/hooks/${id}`, { handler: command })).handler).toEqual(command);
  });

  it("moves among the hooks that a reorder names, and lists page by page", async ({ expect }) => {
    const { tenant } = await tenantWithHooks({}, {}, {}, {});
    const [a, b, c, d] = (await tenant.api.list("/v1/hooks")).map(({ id }) => id);
    await tenant.api.post("/v1/hooks/reorder", { ids: [d, a, c] });

    const first = await tenant.api.get("/v1/hooks?limit=3");
    const second = await tenant.api.get(`/v1/hooks?limit=3&cursor=${first.nextCursor}`);
    expect([...first.data, ...second.data].map(({ id }) => id)).toEqual([d, b, a, c]);
    expect(second.nextCursor).toBeUndefined();
    expect((await tenant.request("POST", "/v1/hooks/reorder", { ids: [a, a] })).status).toBe(422);
  });
});

describe.concurrent("a write", () => {
  it("is seen by the very next event, while others keep the cache warm", async ({ expect }) => {
    const { tenant } = await tenantWithHooks({ reply: DENY });
    const [{ id }] = await tenant.api.list("/v1/hooks");
    const { id: keyId, key } = await tenant.api.post("/v1/keys", { scope: "ingest" });
    const send = () => tenant.send("PreToolUse", undefined, { key });
    const traffic = setInterval(send, 100);

    try {
      for (const [method, path, body, expected] of [
        ["PATCH", `/v1/hooks/${id}`, { enabled: false }, undefined],
        ["PATCH", `/v1/hooks/${id}`, { enabled: true }, DENY],
        ["PATCH", "/v1/settings", { disableAllHooks: true }, undefined],
        ["PATCH", "/v1/settings", { disableAllHooks: null }, DENY],
        ["DELETE", `/v1/hooks/${id}`, undefined, undefined],
        ["DELETE", `/v1/keys/${keyId}`, undefined, { error: expect.objectContaining({ code: "unauthorized" }) }],
      ]) {
        await send();
        await tenant.request(method, path, body);
        expect((await send()).json).toEqual(expected);
      }
    } finally {
      clearInterval(traffic);
    }
  });

  it("is never lost beside others", async ({ expect }) => {
    const tenant = await sharedGateway().tenant();
    await Promise.all(Array.from({ length: 50 }, () => tenant.hook({ handler })));
    expect(await tenant.api.list("/v1/hooks")).toHaveLength(50);
  });

  it("with If-Match fails once someone else has written", async ({ expect }) => {
    const tenant = await sharedGateway().tenant();
    const { id } = await tenant.hook({ handler });
    const headers = { "if-match": (await tenant.request("GET", "/v1/hooks")).headers.get("etag") };
    const rename = (name) => tenant.request("PATCH", `/v1/hooks/${id}`, { name }, { headers });

    expect([(await rename("mine")).status, (await rename("theirs")).status]).toEqual([200, 412]);
    expect((await tenant.api.get(`/v1/hooks/${id}`)).name).toBe("mine");
  });

  it("cannot revoke the last admin key", async ({ expect }) => {
    const tenant = await sharedGateway().tenant();
    const { key } = await tenant.api.get("/v1/whoami");
    expect((await tenant.request("DELETE", `/v1/keys/${key.id}`)).status).toBe(409);
  });
});

describe.concurrent("a request", () => {
  it.for(["application/x-www-form-urlencoded", "text/plain", "application/json, text/plain"])(
    "is read as JSON under the content type %s",
    async (type, { expect }) => {
      const tenant = await sharedGateway().tenant();
      const options = { headers: { "content-type": type } };
      const { status, json, headers } = await tenant.request("POST", "/v1/keys", { scope: "ingest" }, options);
      expect([status, json.scope, headers.get("cache-control")]).toEqual([201, "ingest", "no-store"]);
    },
  );

  it.for([
    ["no body", undefined, 200, undefined],
    ["broken JSON", "{", 400, "unreadable"],
    ["a list", "[]", 400, "unreadable"],
    ["too large a body", " ".repeat(MAX_BODY_BYTES + 1), 413, "too_large"],
    ["an unknown field", '{"colour":1}', 422, "invalid"],
  ])("with %s is judged only once its key has passed", async ([, body, status, code], { expect }) => {
    const tenant = await sharedGateway().tenant();
    const answer = await tenant.request("PATCH", "/v1/settings", body);
    expect([answer.status, answer.json.error?.code]).toEqual([status, code]);
    expect((await tenant.request("PATCH", "/v1/settings", body, { key: "hy_nothing" })).status).toBe(401);
  });
});
