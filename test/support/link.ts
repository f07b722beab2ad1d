import type { TestContext } from "vitest";
import { HEADER } from "../../shared/protocol/headers.ts";
import { joinHead, pack } from "../../shared/protocol/packed-body.ts";
import type { Quotas } from "../../shared/protocol/tenant.ts";
import { startDistance } from "./distance.ts";
import { sharedGateway, type TestTenant } from "./gateway.ts";
import { type InstalledOptions, installedFor } from "./installed-device.ts";
import { call } from "./tenant.ts";

/** A fresh tenant with an installed device, which is connected over a line that the test can cut. */
export async function distantDevice(
  context: Pick<TestContext, "onTestFinished">,
  { quotas, ...options }: InstalledOptions & { quotas?: Quotas } = {},
) {
  const tenant = await sharedGateway().tenant({ quotas });
  const line = await startDistance(tenant.url, { roundTripMs: 0 });
  context.onTestFinished(() => line.close());
  const { device } = await installedFor(context, tenant, { url: line.url, ...options });
  await device.linkIs("connected");
  return { tenant, line, device };
}

/** The link's routes with no device behind them, as someone who writes their own client would call them. */
export async function rawLink(tenant: TestTenant, name = "raw") {
  const [ingestKey, deviceKey] = await Promise.all([tenant.key("ingest", name), tenant.key("device", name)]);
  const headers = { authorization: `Bearer ${ingestKey}`, [HEADER.deviceKey]: deviceKey };
  const post = (path: string, bytes: Uint8Array) => {
    const packed = pack(bytes);
    return call(`${tenant.url}/v1/link/${path}`, "POST", packed.body, { headers: { ...headers, ...packed.headers } });
  };
  return {
    ingestKey,
    deviceKey,
    headers,
    post,
    policy: () => call(`${tenant.url}/v1/link/policy`, "GET", undefined, { headers }),
    ask: (path: string, head: object, payload: object) =>
      post(path, joinHead(head, Buffer.from(JSON.stringify(payload)))),
  };
}
