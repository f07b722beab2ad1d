import { once } from "node:events";
import { readdirSync } from "node:fs";
import { connect } from "node:net";
import { join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import type { LocalGatewayOptions } from "../../../client/serve/gateway.ts";
import { deliveryWith, feed, notify } from "../../support/deliveries.ts";
import { startGateway } from "../../support/gateway.ts";
import { bash, payload } from "../../support/payloads.ts";
import { reply, startReceiver } from "../../support/receiver.ts";
import { scratchDir } from "../../support/scratch.ts";
import { TestTenant } from "../../support/tenant.ts";

async function launch(options?: Partial<LocalGatewayOptions>) {
  const gateway = await startGateway({ log: () => {}, ...options });
  onTestFinished(gateway.stop);
  return gateway;
}

it.each(["ENCRYPTION_KEY", "OPERATOR_TOKEN"])("refuses to serve without %s", async (secret) => {
  const gateway = await launch({ vars: { [secret]: "" } });

  const health = await gateway.request("GET", "/healthz");
  expect(health).toMatchObject({ status: 503, text: expect.stringContaining(secret) });
  await expect(gateway.tenant()).rejects.toMatchObject({ status: 503 });
});

// Other systems ask the user before a program may listen on every address.
it.runIf(process.platform === "linux")("keeps hooks off loopback when it listens beyond it", async () => {
  // The Workers' own check of the URL is switched off, as a public name with a private address would pass it.
  const gateway = await launch({ host: "0.0.0.0", vars: { ALLOW_NETWORK: "127.0.0.0/8" } });
  const [tenant, receiver] = await Promise.all([gateway.tenant(), startReceiver()]);
  await tenant.hook({ handler: receiver.handler });

  const trace = await tenant.trace(await tenant.send("PreToolUse"));
  expect(trace.hooks).toMatchObject([{ outcome: "failed", cause: "unreachable" }]);
  expect(receiver.requests).toEqual([]);
});

it("removes the files of empty and erased sessions at a start, and keeps the others", async () => {
  const first = await launch();
  const sessionFiles = () =>
    readdirSync(join(first.dataDir, "objects/hookyard-state-Session")).filter((file) => /^\w{64}\.sqlite$/.test(file));
  const [tenant, receiver] = await Promise.all([first.tenant(), startReceiver()]);
  await tenant.hook({ handler: receiver.handler, matcher: "Bash", once: true });
  // A path rule asks the session for its project root, and stores nothing.
  await tenant.hook({ handler: receiver.handler, matcher: "Read", if: "Read(/src/**)" });

  await tenant.send("PreToolUse", payload("PreToolUse.Read", { session_id: "empty" }));
  await tenant.trace(await tenant.send("PreToolUse", bash("ls", { session_id: "kept" })));
  await tenant.trace(await tenant.send("PreToolUse", bash("ls", { session_id: "erased" })));
  await tenant.api.delete("/v1/sessions/erased");
  await first.stop();
  expect(sessionFiles()).toHaveLength(3);

  const second = await launch({ dataDir: first.dataDir });
  expect(sessionFiles()).toHaveLength(1);
  const again = new TestTenant(second.url, tenant.id, tenant.adminKey);
  const trace = await again.trace(await again.send("PreToolUse", bash("ls", { session_id: "kept" })));
  expect(trace.hooks[0]).toMatchObject({ outcome: "skipped", skipReason: "once" });
});

it.each([true, false])("carries on in silence with the data of a gateway with oneProcess: %s", async (oneProcess) => {
  // Too long a path for a socket.
  const first = await launch({ oneProcess, dataDir: join(scratchDir(), "d".repeat(100)) });
  const tenant = await first.tenant();
  const audit = await feed(tenant, reply.status(400), { retryScheduleMs: Array(20).fill(500) });
  const { id } = await tenant.trace(await notify(tenant, 1));
  await audit.received();
  await first.stop();

  // The retry is due as the next one starts, so its outbox wakes before everything else is up.
  audit.answer("");
  const lines: string[] = [];
  const second = await launch({ oneProcess: !oneProcess, dataDir: first.dataDir, log: (line) => lines.push(line) });
  const again = new TestTenant(second.url, tenant.id, tenant.adminKey);
  await deliveryWith(again, "status=succeeded");
  expect(await again.api.list("/v1/traces")).toMatchObject([{ id }]);
  expect(lines).toEqual([]);
});

it("stops only its own runtime when several gateways started at the same time", async () => {
  const running = await Promise.all([launch(), launch(), launch()]);

  for (; running.length > 0; await running.pop()?.stop()) {
    // A runtime that was told to stop takes no new connection, but may still serve an open one.
    for (const { url } of running) await expect(connectsTo(url)).resolves.toBeUndefined();
  }
});

async function connectsTo(url: string) {
  const socket = connect(Number(new URL(url).port), "127.0.0.1");
  await once(socket, "connect");
  socket.destroy();
}
