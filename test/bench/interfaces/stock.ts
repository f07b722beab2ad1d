// A tenant with something of every kind in it, for the tours to work on.
import { join } from "node:path";
import type { TestGateway, TestTenant } from "../../support/gateway.ts";
import { PAYLOAD_NAMES, payload } from "../../support/payloads.ts";
import { GUARD, policyFolder, publisherOf } from "../../support/policy-folder.ts";
import { scratchDir } from "../../support/scratch.ts";
import { linesOf } from "../../support/shell-lines/index.ts";
import { until } from "../../support/wait.ts";
import type { Bench } from "../bench.ts";
import { eventPost, httpLoad } from "../load.ts";

export const SMALL = { hooks: 12, machines: 2, versions: 5, sessions: 2 };
export const LARGE = { hooks: 400, machines: 200, versions: 500, sessions: 500 };
const EVENTS_A_SESSION = 100;
const MESSAGES_TO_DELETE = 10;

export type Stock = Awaited<ReturnType<typeof stock>>;

const range = (count: number) => Array.from({ length: count }, (_, index) => index);

export async function stock(bench: Bench, gateway: TestGateway, size: typeof SMALL) {
  const tenant = await gateway.tenant();
  const { api } = tenant;
  const { handler } = await bench.receiver({ verdict: "store" });

  const settings = settingsFile(size.hooks, (await bench.receiver()).url);
  await api.post("/v1/hooks/import?source=shop", settings);
  await api.post("/v1/packs/starter");
  const rule = await tenant.hook({ name: "rule", handler: { type: "rule", runs: "make release" } });
  await tenant.hook({ mode: "shadow", handler: { type: "rule", runs: "git {push,commit}" } });
  for (const turn of range(size.versions)) await api.patch(`/v1/hooks/${rule.id}`, { statusMessage: `Turn ${turn}` });

  const feed = (name: string, event: string, url: string) =>
    tenant.hook({ name, event, mode: "non-blocking", retryScheduleMs: [], handler: { type: "http", url } });
  const paused = await feed("paused", "PostToolUse", handler.url);
  await api.post(`/v1/hooks/${paused.id}/pause`);
  await feed("dead", "Stop", (await bench.peer("receiver.js", ["", "400"])).url);
  await api.put("/v1/inbound", { preprocessor: { handler } });
  await api.put("/v1/alert-rules/blocks", { metric: "blocks", threshold: 1, windowMinutes: 60 });

  const publisher = publisherOf(tenant);
  const folder = policyFolder("No.", {
    "hooks/hooks.json": { hooks: { PreToolUse: [{ matcher: "Deploy", hooks: [GUARD] }] } },
    "tests/deploy.json": { event: payload("PreToolUse", { tool_name: "Deploy" }), expect: "deny" },
    ...Object.fromEntries(range(size.hooks / 4).map((n) => [`lib/${n}.sh`, `# Part ${n}.\n`.repeat(200)])),
  });
  await publisher.run("apply", folder.dir);

  const machines = [];
  for (const n of range(size.machines)) {
    const [ingestKey, deviceKey] = await Promise.all(["ingest", "device"].map((scope) => tenant.key(scope, `m-${n}`)));
    machines.push({ ingestKey, deviceKey });
    await api.post("/v1/invites", { name: `person-${n}` });
    if (n % 4 === 0) await api.put(`/v1/secrets/TOKEN_${n}`, { value: `value ${n}` });
  }
  await bench.peer("fleet.ts", [tenant.url, join(scratchDir({ "keys.json": machines }), "keys.json")]);
  await sendSessions(tenant, size.sessions, machines);

  const settingsPath = join(scratchDir({ "settings.json": settings }), "settings.json");
  return { gateway, tenant, publisher, folder, settings, settingsPath, rule, paused, machine: machines[0] };
}

/** Mostly rules, with code, http and command hooks among them, of which few match any one event. */
function settingsFile(count: number, url: string) {
  const handlers = [
    (n) => ({ type: "rule", runs: [`tool${n} {deploy,destroy}`], except: { runs: `tool${n} deploy --dry-run` } }),
    (n) => ({ type: "rule", writes: `**/generated-${n}/**`, reason: `Change the source of part ${n} instead.` }),
    (n) => ({ type: "rule", contains: `customer-${n}-[0-9]{6}`, decision: "ask" }),
    (n) => ({ type: "code", source: `${`// Check ${n}.\n`.repeat(n % 100)}export default () => {};` }),
    (n) => ({ type: "http", url: `${url}/check/${n}`, headers: { "x-team": `team-${n}` } }),
    (n) => ({ type: "command", command: `echo checked ${n}` }),
  ];
  const hooks: Record<string, object[]> = { PreToolUse: [], PostToolUse: [] };
  for (const n of range(count)) {
    const handler = handlers[n % handlers.length](n);
    hooks[handler.type === "http" ? "PostToolUse" : "PreToolUse"].push({
      matcher: handler.type === "rule" && n < 30 ? "Bash|Write|Edit" : `mcp__service${n}__.*`,
      hooks: [{ name: `team-${n}`, ...handler }],
    });
  }
  return { hooks };
}

/** Each session is a machine's: recorded events of every kind, and shell lines, which are only judged. */
async function sendSessions(tenant: TestTenant, count: number, machines: { ingestKey: string }[]) {
  const lines = [...linesOf("harmless"), ...linesOf("harmful").slice(0, 20)];
  const recorded = PAYLOAD_NAMES.filter((name) => !/^(Worktree|SessionEnd)/.test(name)).map((name) => payload(name));
  const [call, message] = [payload("PreToolUse"), { source: "email", from: "a@example.com", body: "Where is it?" }];

  const posts = range(count * EVENTS_A_SESSION).map((n) => {
    const session = Math.floor(n / EVENTS_A_SESSION);
    const turn = Math.floor(n / 2);
    const event =
      n % 2 ? recorded[turn % recorded.length] : { ...call, tool_input: { command: lines[turn % lines.length] } };
    const sender = { adminKey: machines[session % machines.length].ingestKey };
    return eventPost(sender, { ...event, session_id: `session-${session}` });
  });
  const load = httpLoad({ url: tenant.url, posts, connections: 16 });
  for (let sent = 0; sent < posts.length; ) sent += (await load.run(100)).events;
  for (const n of range(count + MESSAGES_TO_DELETE))
    await tenant.send("on_inbound_message", { ...message, subject: `Order ${n}` });
  const traced = async () => (await tenant.api.get("/v1/stats")).total.count >= posts.length;
  await until(traced, "every event's trace");
}

/** The id of the newest item of a list. */
export async function newest({ tenant }: Stock, path: string): Promise<string> {
  const [{ id }] = await until(async () => {
    const items = await tenant.api.list(path, {}, 1);
    return items.length > 0 && items;
  }, path);
  return id;
}

/** The trace of an event that a rule has just stopped, in a session of its own, and that no exception lets through yet. */
export async function stoppedEvent({ tenant }: Stock) {
  const session = crypto.randomUUID();
  const event = payload("PreToolUse", { session_id: session, tool_input: { command: `make release ${session}` } });
  const { id } = await tenant.trace(await tenant.send("PreToolUse", event));
  return { id, session };
}
