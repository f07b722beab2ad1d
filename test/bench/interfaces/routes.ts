import { once } from "node:events";
import WebSocket from "ws";
import { HEADER } from "../../../shared/protocol/headers.ts";
import { digestOfPiece } from "../../../shared/protocol/publication.ts";
import { signed } from "../../../shared/protocol/publisher.ts";
import { LooseApi } from "../../support/api.ts";
import { OPERATOR_TOKEN } from "../../support/gateway.ts";
import { payload } from "../../support/payloads.ts";
import { newest, stoppedEvent } from "./stock.ts";
import { type Interface, outlastLease, timed, type Visit } from "./tour.ts";

/** These need nothing but the admin key. */
const PLAIN_READS = `alert-rules alerts backlog claude-code/forwarders coverage deliveries devices events folders hooks
  hooks/export hooks/health inbound inbound/messages invites keys mcp-servers metrics openapi.json packs publishers secrets
  seen settings shadow stats traces versions whoami`.split(/\s+/);

/** The last three match nothing, so the search goes as far as it can. */
const TRACE_SEARCHES = [
  "session=session-0",
  "sender=m-1",
  "verdict=block",
  "hook=rule",
  "agent=codex",
  "flag=would_defer",
  "text=absent",
];
const DELIVERY_SEARCHES = ["status=dead", "session=session-0", "agent=codex"];

interface Request {
  /** For the path's parameters, in order. */
  at?: string[];
  query?: string;
  json?: unknown;
  key?: string;
  headers?: Record<string, string>;
  status?: number;
}

function callerFor(visit: Visit) {
  return async (row: string, { at = [], query, json, key = visit.tenant.adminKey, headers, status }: Request = {}) => {
    const [method, template] = row.split(/,? /);
    const path = template.replace(/\{\w+\}/g, () => at.shift()) + (query ? `?${query}` : "");
    const api = new LooseApi({ url: visit.url, key });
    const reply = await timed(visit, row, () => api.exchange(method, path, { json, headers }));
    if (status ? reply.status !== status : reply.status >= 300)
      throw new Error(`${row}: ${reply.status} ${reply.text}`);
    return reply.headers["content-type"]?.includes("json") && reply.text ? JSON.parse(reply.text) : reply.text;
  };
}

type Call = ReturnType<typeof callerFor>;

export const routes: Interface = {
  floor: "GET /healthz",
  isTimedFromAfar: false,

  async everything({ gateway }) {
    const { paths } = (await gateway.request("GET", "/v1/openapi.json")).json;
    return Object.entries<object>(paths).flatMap(([path, methods]) =>
      // The events share one route, whose cost the other scenarios measure.
      Object.keys(methods).map(
        (method) => `${method.toUpperCase()} ${path.replace(/(?<=^\/v1\/events\/).+/, "{agent}/{event}")}`,
      ),
    );
  },

  async tour(visit) {
    const call = callerFor(visit);
    const stopped = await stoppedEvent(visit);
    await call("POST /v1/events/{agent}/{event}", { at: ["claude-code", "PreToolUse"], json: payload("PreToolUse") });
    await call("POST /v1/files/read", {
      json: { digests: [digestOfPiece(Buffer.from(visit.folder.read("guard.sh")))] },
    });
    await deliveries(call, visit);
    await Promise.all([reads(call, visit, stopped.id), outlastLease()]);
    await call("POST /v1/traces/{id}/exceptions", { at: [stopped.id], json: {} });
    await call("DELETE /v1/sessions/{sessionId}", { at: [stopped.session] });
    for (const part of [policy, access, machines, mcp, operator]) await part(call, visit);
  },
};

async function reads(call: Call, visit: Visit, trace: string) {
  const { rule } = visit;
  await call("GET /healthz");
  for (const path of PLAIN_READS) await call(`GET /v1/${path}`);
  for (const query of TRACE_SEARCHES) await call(`GET /v1/traces, ${query}`, { query });
  for (const query of DELIVERY_SEARCHES) await call(`GET /v1/deliveries, ${query}`, { query });
  await call("GET /v1/traces/live", { query: "waitMs=0" });
  await call("GET /v1/traces/{id}", { at: [trace] });
  await call("GET /v1/hooks/{id}", { at: [rule.id] });
  await call("GET /v1/versions/{version}", { at: ["3"] });
  await call("GET /v1/changes", { query: "since=3" });
  await call("GET /v1/devices/{name}", { at: ["m-0"] });
  await call("POST /v1/explain/{dialect}/{event}", { at: ["claude-code", "PreToolUse"], json: payload("PreToolUse") });
  await call("POST /v1/try", { json: { hook: { id: rule.id }, trace } });
  await call("POST /v1/hooks/{id}/backtest", { at: [rule.id], json: {} });
  await call("POST /v1/backtest", { json: { hooks: [{ id: rule.id }] } });
}

async function policy(call: Call, { tenant, settings, publisher }: Visit) {
  const hook = { name: "added", event: "PreToolUse", handler: { type: "rule", runs: "added" } };
  const [{ version }] = await tenant.api.list("/v1/versions", {}, 1);
  const { id } = await call("POST /v1/hooks", { json: hook });
  await call("PATCH /v1/hooks/{id}", { at: [id], json: { matcher: "Bash" } });
  const ids = (await tenant.api.list("/v1/hooks")).map(({ id }) => id);
  await call("POST /v1/hooks/reorder", { json: { ids: [id, ...ids.slice(0, -1)] } });
  await call("DELETE /v1/hooks/{id}", { at: [id] });
  await call("POST /v1/hooks/import", {
    query: "source=shop",
    json: { hooks: { ...settings.hooks, PostToolUse: [] } },
  });
  await call("DELETE /v1/packs/{name}", { at: ["starter"] });
  await call("POST /v1/packs/{name}", { at: ["starter"] });
  await call("PATCH /v1/settings", { json: { retention: { days: 8 } } });
  await call("POST /v1/versions/{version}/rollback", { at: [version] });

  for (const [path, json] of Object.entries({
    "alert-rules/{name}": { metric: "failures", threshold: 5 },
    "secrets/{name}": { value: "secret" },
    "mcp-servers/{name}": { url: "https://mcp.example.com/" },
    model: { apiKey: "key" },
  })) {
    await call(`PUT /v1/${path}`, { at: ["ADDED"], json });
    if (["mcp-servers/{name}", "model"].includes(path)) await call(`GET /v1/${path}`, { at: ["ADDED"] });
    await call(`DELETE /v1/${path}`, { at: ["ADDED"] });
  }
  await call("PUT /v1/inbound", { json: await tenant.api.get("/v1/inbound") });

  const piece = Buffer.from(crypto.randomUUID());
  await call("POST /v1/files/missing", { json: { digests: [digestOfPiece(piece)] } });
  await call("POST /v1/files", { json: { pieces: [piece.toString("base64")] } });
  await call("PUT /v1/folders/{name}", {
    at: ["team"],
    query: "dryRun=true",
    json: { hooks: [{ path: "a", definition: hook }] },
  });
  const { signature, ...list } = (await tenant.api.get("/v1/publishers")).lists.at(-1);
  await call("POST /v1/publishers", { json: signed({ ...list, sequence: list.sequence + 1 }, publisher.key) });
}

async function deliveries(call: Call, visit: Visit) {
  const dead = await newest(visit, "/v1/deliveries?status=dead");
  await call("GET /v1/deliveries/{id}", { at: [dead] });
  await call("POST /v1/deliveries/{id}/resend", { at: [dead] });
  await call("POST /v1/deliveries/recover", { json: { since: new Date().toISOString() } });
  const { hookId } = await visit.tenant.api.get(`/v1/deliveries/${dead}`);
  for (const action of ["pause", "resume", "retry"]) await call(`POST /v1/hooks/{id}/${action}`, { at: [hookId] });

  const message = await newest(visit, "/v1/inbound/messages");
  for (const method of ["GET", "DELETE"]) await call(`${method} /v1/inbound/messages/{id}`, { at: [message] });
}

async function access(call: Call) {
  const { id } = await call("POST /v1/keys", { json: { scope: "admin" } });
  await call("POST /v1/keys/{id}/revoke-made", { at: [id] });
  await call("DELETE /v1/keys/{id}", { at: [id] });
  await call("POST /v1/tickets/redeem", { key: (await call("POST /v1/tickets")).ticket });
  const { key } = await call("POST /v1/sign-ins", { json: {} });
  await call("DELETE /v1/sign-ins/current", { key });
}

async function machines(call: Call, visit: Visit) {
  const invite = await call("POST /v1/invites", { json: { name: "added", uses: 2 } });
  await call("GET /v1/join", { key: invite.token });
  const { device, ingestKey, deviceKey } = await call("POST /v1/join", { key: invite.token, json: {} });
  await call("DELETE /v1/invites/{id}", { at: [invite.id] });

  for (const path of ["device", "device/approvals", "device/due"]) await call(`GET /v1/${path}`, { key: deviceKey });
  const headers = { [HEADER.deviceKey]: deviceKey };
  await call("GET /v1/link/policy", { key: ingestKey, headers });
  for (const [path, key] of Object.entries({ "/v1/device/socket": deviceKey, "/v1/link/socket": ingestKey })) {
    const socket = new WebSocket(visit.url + path, { headers: { ...headers, authorization: `Bearer ${key}` } });
    await timed(visit, `GET ${path}`, () => once(socket, "open"));
    socket.terminate();
  }
  await call("POST /v1/devices/{name}/release", { at: [device] });
  await call("DELETE /v1/devices/{name}", { at: [device] });
}

async function mcp(call: Call, visit: Visit) {
  const section = "hooks";
  const headers = { accept: "application/json, text/event-stream" };
  for (const [name, input] of Object.entries({
    "config.get": { section },
    "config.set": { section, data: { hooks: [{ id: visit.rule.id, statusMessage: crypto.randomUUID() }] } },
    "schema.get": { section },
    "traces.list": {},
    "traces.get": { id: await newest(visit, "/v1/traces") },
    "deliveries.list": {},
    "deliveries.get": { id: await newest(visit, "/v1/deliveries") },
  })) {
    const json = { jsonrpc: "2.0", id: 1, method: "tools/call", params: { name, arguments: input } };
    const answer = JSON.stringify(await call(`POST /mcp, ${name}`, { json, headers }));
    if (answer.includes("isError") || !answer.includes("content")) throw new Error(`${name}: ${answer}`);
  }
  for (const method of ["GET", "DELETE"]) await call(`${method} /mcp`, { status: 405 });
}

async function operator(call: Call) {
  const key = OPERATOR_TOKEN;
  const { id } = await call("POST /v1/tenants", { key, json: { name: "added" } });
  await call("GET /v1/tenants", { key });
  await call("PATCH /v1/tenants/{id}", { key, at: [id], json: { name: "renamed" } });
  await call("POST /v1/tenants/{id}/keys", { key, at: [id], json: { scope: "admin" } });
  await call("DELETE /v1/tenants/{id}", { key, at: [id] });
  await call("POST /v1/reencrypt", { key });
}
