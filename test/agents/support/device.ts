import { onTestFinished } from "vitest";
import { sharedGateway, type TestTenant } from "../../support/gateway.ts";
import type { Machine } from "./machine.ts";
import { chooseJudge, install, type Judge, startDevice } from "./setup.ts";

/** Runs a device until the test ends. */
export async function runDevice(machine: Machine, tenant: TestTenant, hooks: object, under?: string[]) {
  const device = await startDevice(machine, tenant, hooks, under);
  onTestFinished(async () => void (await device.stop()));
}

/** What a user does: `install`, then `device --settings`. Returns the new tenant. */
export async function connect(machine: Machine, hooks: object, judge: Judge = "device") {
  const tenant = await sharedGateway().tenant();
  await chooseJudge(tenant, judge);
  await install(machine, tenant);
  await runDevice(machine, tenant, hooks);
  return tenant;
}
