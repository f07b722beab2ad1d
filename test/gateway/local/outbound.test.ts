import { expect, it } from "vitest";
import { runCli } from "../../support/cli.ts";
import { deliveryWith, feed, notify } from "../../support/deliveries.ts";
import { sharedGateway } from "../../support/gateway.ts";
import { reply, startReceiver } from "../../support/receiver.ts";

const DENY = { hookSpecificOutput: { hookEventName: "PreToolUse", permissionDecision: "deny" } };

it("obeys a denial that follows early hints", async () => {
  const [tenant, guard] = await Promise.all([sharedGateway().tenant(), startReceiver(reply.afterEarlyHints(DENY))]);
  await tenant.hook({ handler: guard.handler });
  expect((await tenant.send("PreToolUse")).json).toMatchObject(DENY);
});

it("delivers once to a receiver that sends early hints", async () => {
  const tenant = await sharedGateway().tenant();
  const audit = await feed(tenant, reply.afterEarlyHints());
  await notify(tenant, 1);
  await deliveryWith(tenant, "status=succeeded");
  expect(audit.requests).toHaveLength(1);
});

it("says that NODE_EXTRA_CA_CERTS names no file", async () => {
  const { code, stderr } = await runCli(["serve", "--port", "0"], { env: { NODE_EXTRA_CA_CERTS: "missing.pem" } });
  expect(stderr).toContain("NODE_EXTRA_CA_CERTS names missing.pem, which does not exist");
  expect(code).toBe(1);
});
