import { join } from "node:path";
import { Api } from "../../base/api.ts";
import { setUpDevice } from "../../base/device-control/set-up.ts";
import { fetchPlan } from "../plan.ts";
import { installProgram } from "../program.ts";
import { callsDevice, connectionRefOf, type Installation, installationsOf } from "./installations.ts";
import { targetOf, updateAll } from "./refresh.ts";
import { obstaclesToDevice } from "./settings-conflicts.ts";

/**
 * Points forwarders of the first release, which call the gateway, at a device. Until that device can take events they
 * stay as they are, and the next session tries again. Throws if the gateway is out of reach or refuses their key.
 */
export async function moveOver(
  installation: Installation,
  programs: string,
  files: readonly string[],
): Promise<Installation> {
  const { url, key } = installation;
  const plan = await fetchPlan(installation, "claude-code");
  const me = await new Api(installation).get("/v1/whoami");
  const sender = { url, key, tenant: me.tenant, device: me.key.device };
  const canMove = obstaclesToDevice(installation, files).length === 0;
  const device = canMove ? await setUpDevice(sender, programs).catch(() => undefined) : undefined;

  const changes = {
    plan,
    ...(device && {
      ...targetOf(device.connection),
      program: installProgram(join(programs, "cli.js"), device.connection),
    }),
  };
  updateAll(
    installationsOf(connectionRefOf(installation)).filter((each) => !callsDevice(each)),
    changes,
  );
  return { ...installation, ...changes };
}
