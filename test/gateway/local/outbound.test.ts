import { expect, it } from "vitest";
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
