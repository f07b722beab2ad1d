import { once } from "node:events";
import WebSocket from "ws";
import { HEARTBEAT } from "../../shared/protocol/device-frames.ts";
import { rawLink } from "./link.ts";
import { startReceiver } from "./receiver.ts";
import type { TestTenant } from "./tenant.ts";
import { until } from "./wait.ts";

/** Adds an `on_alert` hook. */
export async function pager(tenant: TestTenant) {
  const { handler, requests } = await startReceiver();
  await tenant.hook({ name: "pager", event: "on_alert", handler });
  const all = () => requests.map(({ json }) => json);
  return {
    all,
    heard: (alert: string, status = "firing") =>
      until(
        () => all().find((each) => each.alert === alert && each.status === status),
        () => `${alert} to be ${status} in ${JSON.stringify(all())}`,
      ),
  };
}

/** A machine that is only its link, and says just what the test has it say. */
export async function simulatedMachine(tenant: TestTenant, name: string, report: object = {}) {
  const link = await rawLink(tenant, name);
  const { version } = (await link.policy()).json;
  const socket = new WebSocket(`${tenant.url}/v1/link/socket`, { headers: link.headers });
  socket.on("error", () => {}).on("upgrade", (response) => response.socket.unref());
  await once(socket, "open");
  const pings = setInterval(() => socket.send(HEARTBEAT.ping), HEARTBEAT.everyMs).unref();
  socket.on("close", () => clearInterval(pings));
  const say = (fields: object) =>
    socket.send(JSON.stringify({ type: "status", paused: false, policyVersion: version, ...fields }));
  say(report);
  await until(async () => (await tenant.api.get(`/v1/devices/${name}`)).judging?.connected);
  return { socket, say, version, stopPinging: () => clearInterval(pings) };
}
