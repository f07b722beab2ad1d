import { once } from "node:events";
import { request } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { describe, it } from "vitest";
import { sharedGateway } from "../../support/gateway.ts";

const gateway = sharedGateway();
/** Nothing outside shows that a call has passed its first check and is waiting. */
const ARRIVAL_MS = 500;

async function secondAdmin() {
  const tenant = await gateway.tenant();
  const { id, key } = await tenant.api.post("/v1/keys", { scope: "admin" });
  const headers = { authorization: `Bearer ${key}` };
  return { tenant, key, headers, revoke: () => tenant.api.delete(`/v1/keys/${id}`) };
}

describe.concurrent("a key that is revoked", () => {
  it("gets no more live traces", async ({ expect }) => {
    const { tenant, key, revoke } = await secondAdmin();
    const waiting = tenant.request("GET", "/v1/traces/live", undefined, { key });
    await sleep(ARRIVAL_MS);
    await revoke();
    await tenant.send("PreToolUse");
    expect((await waiting).status).toBe(401);
  });

  it("gets no answer about a trace that it was waiting for", async ({ expect }) => {
    const { tenant, key, revoke } = await secondAdmin();
    const { traceId } = await tenant.send("PreToolUse");
    const waiting = tenant.request("GET", `/v1/traces/${traceId.slice(0, -8)}00000000?waitMs=4000`, undefined, { key });
    await sleep(ARRIVAL_MS);
    await revoke();
    expect((await waiting).status).toBe(401);
  });

  it.for([
    ["/v1/keys", { scope: "admin" }],
    ["/mcp", { jsonrpc: "2.0", id: 1, method: "tools/list" }],
  ])("cannot finish a request to %s whose body it held back", async ([path, body], { expect }) => {
    const { tenant, headers, revoke } = await secondAdmin();
    const held = request(tenant.url + path, { method: "POST", headers, agent: false });
    const answered = once(held, "response");
    held.write(" ");
    await sleep(ARRIVAL_MS);
    await revoke();
    held.end(JSON.stringify(body));
    expect((await answered)[0].resume().statusCode).toBe(401);
  });
});

it.concurrent("ends every call that waits when its tenant is deleted", async ({ expect }) => {
  const { tenant } = await secondAdmin();
  const waiting = tenant.request("GET", "/v1/traces/live");
  await sleep(ARRIVAL_MS);
  await gateway.operator.delete(`/v1/tenants/${tenant.id}`);

  expect((await waiting).status).toBe(401);
});
