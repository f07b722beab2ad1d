import { beforeAll, expect, it } from "vitest";
import { blockOf } from "../../support/answers.ts";
import { OPERATOR_TOKEN, sharedGateway } from "../../support/gateway.ts";
import { tenantWithHooks } from "../../support/hooks.ts";
import { bash } from "../../support/payloads.ts";
import { reply, startReceiver } from "../../support/receiver.ts";

const gateway = sharedGateway();
const MARK = "only-the-owner-knows";

/** Every operation in the OpenAPI document, so that a new route is covered as soon as it exists. */
let operations: { method: string; path: string; scopes: string[] }[];

beforeAll(async () => {
  const { paths } = (await gateway.request("GET", "/v1/openapi.json")).json;
  operations = Object.entries(paths).flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, { security }]) => ({
      method: method.toUpperCase(),
      path,
      scopes: security[0].key,
    })),
  );
  expect(operations.length).toBeGreaterThan(70);
});

function attempt({ method, path }, id, key) {
  return gateway.request(method, path.replace(/\{\w+\}/g, id), method === "GET" ? undefined : {}, { key });
}

it("opens no route to a missing, made-up or altered key", async () => {
  const { adminKey } = await gateway.tenant();
  const other = await gateway.tenant();
  const movedToOther = adminKey.replace(/_\w+?_/, `_${other.id.slice(4)}_`);

  for (const operation of operations) {
    for (const key of [undefined, "hy_nothing", movedToOther]) {
      const expected = key === movedToOther && operation.scopes.includes("operator") ? 403 : 401;
      expect([operation, (await attempt(operation, "x", key)).status]).toEqual([operation, expected]);
    }
  }
});

it("opens each route only to the scopes that it lists", async () => {
  const tenant = await gateway.tenant();
  const keys = {
    admin: tenant.adminKey,
    ingest: await tenant.key("ingest", "laptop"),
    device: await tenant.key("device", "laptop"),
    viewer: await tenant.key("viewer"),
    operator: OPERATOR_TOKEN,
  };

  for (const operation of operations) {
    for (const [scope, key] of Object.entries(keys).filter(([scope]) => !operation.scopes.includes(scope))) {
      const { status } = await attempt(operation, "x", key);
      expect([operation, scope, status]).toEqual([operation, scope, scope === "operator" ? 401 : 403]);
    }
  }
});

it("lets a viewer key change only its own sign-ins, and read no keys, secrets or credentials", () => {
  const open = operations.filter(({ scopes }) => scopes.includes("viewer"));
  const writes = open.filter(({ method }) => method !== "GET").map(({ method, path }) => `${method} ${path}`);
  expect(writes.sort()).toEqual(["DELETE /v1/sign-ins/current", "POST /v1/sign-ins", "POST /v1/tickets"]);
  expect(open.filter(({ path }) => /keys|secrets|model|mcp|invites/.test(path))).toEqual([]);
});

it("lets an ingest key manage nothing", () => {
  const open = operations.filter(({ path, scopes }) => scopes.includes("ingest") && !path.startsWith("/v1/events/"));
  expect(open.map(({ method, path }) => `${method} ${path}`).sort()).toEqual([
    "GET /v1/claude-code/forwarders",
    "GET /v1/device",
    "GET /v1/events",
    "GET /v1/hooks/health",
    // These two need the device key of its name as well.
    "GET /v1/link/policy",
    "GET /v1/link/socket",
    "GET /v1/whoami",
  ]);
});

it("lets no route read or change another tenant, whichever of its ids is named", async () => {
  const deny = blockOf("PreToolUse", MARK);
  const { tenant: owner } = await tenantWithHooks(
    { name: MARK, reply: deny },
    { mode: "non-blocking", reply: reply.status(500) },
  );
  const { id: keyId } = await owner.api.post("/v1/keys", { scope: "device", device: "laptop", name: MARK });
  await owner.api.put("/v1/secrets/TOKEN", { value: "owner's secret" });
  const event = bash(MARK, { session_id: "shared-id" });
  const trace = await owner.trace(await owner.send("PreToolUse", event));

  const read = () => Promise.all(["hooks", "keys", "secrets", "traces"].map((list) => owner.api.list(`/v1/${list}`)));
  const before = await read();
  const ids = [
    owner.id,
    keyId,
    trace.id,
    trace.hooks[0].hookId,
    trace.hooks[1].deliveryId,
    "TOKEN",
    "laptop",
    "shared-id",
    "2",
  ];

  const stranger = await gateway.tenant();
  for (const operation of operations.filter(({ path }) => !path.startsWith("/v1/events/"))) {
    for (const id of operation.path.includes("{") ? ids : [""]) {
      const { status, text } = await attempt(operation, id, stranger.adminKey);
      expect([operation, status < 500, text.includes(MARK)]).toEqual([operation, true, false]);
    }
  }

  const receiver = await startReceiver();
  await stranger.hook({ handler: { ...receiver.handler, headers: { label: "[$TOKEN]" }, allowedEnvVars: ["TOKEN"] } });
  expect((await stranger.send("PreToolUse", event)).text).toBe("");
  expect(receiver.requests[0].headers.label).toBe("[]");
  expect(await read()).toEqual(before);
  expect((await owner.send("PreToolUse", event)).json).toEqual(deny);
});

it("lets no ingest key speak for another device", async () => {
  const tenant = await gateway.tenant();
  const options = { key: await tenant.key("ingest", "mine"), headers: { "hookyard-device": "theirs" } };
  expect((await tenant.send("PreToolUse", undefined, options)).status).toBe(403);
});
