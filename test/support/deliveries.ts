import type { Backlog, Delivery, DeliverySummary } from "../../shared/protocol/delivery.ts";
import type { HookDefinition } from "../../shared/protocol/hook.ts";
import type { Page } from "../../shared/protocol/page.ts";
import { startGateway, type TestTenant } from "./gateway.ts";
import { payload } from "./payloads.ts";
import { type Received, type Script, startReceiver } from "./receiver.ts";
import type { CallOptions } from "./tenant.ts";
import { until } from "./wait.ts";

export const SIGNING_SECRET = `whsec_${Buffer.from("a secret for delivery tests").toString("base64")}`;

/** A gateway with the outboxes and connections that Cloudflare gives it. `serve` has one outbox a tenant. */
export function startHostedLayout() {
  return startGateway({ vars: { OUTBOX_SHARDS: 4, OUTBOUND_CONNECTIONS: 6 } });
}

/** A signed non-blocking hook, on Notification unless it says otherwise, with a receiver of its own. */
export async function feed(tenant: TestTenant, script?: Script, fields: Partial<HookDefinition> = {}) {
  const receiver = await startReceiver(script);
  const handler = { ...receiver.handler, secret: SIGNING_SECRET };
  const hook = await tenant.hook({ event: "Notification", mode: "non-blocking", handler, ...fields });
  /** The `n` of each event, in order of arrival. */
  const numbers = (): number[] => receiver.requests.flatMap(eventsIn).map(({ payload }) => payload.n);
  return { ...receiver, hook, numbers };
}

/** The two ways in which a feed sends, for tests of what must hold in both. */
export const SENDING: [string, Pick<HookDefinition, "batch">][] = [
  ["one at a time", {}],
  ["in batches", { batch: { maxEvents: 7, maxWaitMs: 10 } }],
];

/** The events of a request in the raw format, whether it is a batch or not. */
export function eventsIn({ json, headers }: Received): { id: string; sequence: number; payload: Received["json"] }[] {
  const id = String(headers["webhook-id"]);
  return Array.isArray(json) ? json : [{ id, sequence: Number(headers["hookyard-sequence"]), payload: json }];
}

/** Sends Notification number `n` of a session. */
export function notify(tenant: TestTenant, n: number, session_id = "session", options?: CallOptions) {
  return tenant.send("Notification", payload("Notification", { n, session_id }), options);
}

export async function deliveries(tenant: TestTenant, query = "") {
  return (await tenant.api.get<Page<DeliverySummary>>(`/v1/deliveries?${query}`)).data;
}

/** Waits for a delivery that passes the filters, and returns the newest with its attempts. */
export async function deliveryWith(tenant: TestTenant, query: string) {
  const found = await until(async () => (await deliveries(tenant, query))[0], `a delivery with ${query}`);
  return tenant.api.get<Delivery>(`/v1/deliveries/${found?.id}`);
}

export function backlog(tenant: TestTenant) {
  return tenant.api.get<Backlog>("/v1/backlog");
}

export function upTo(count: number) {
  return Array.from({ length: count }, (_, index) => index);
}
