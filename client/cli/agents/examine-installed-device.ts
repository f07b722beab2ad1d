import { messageOf } from "../../../shared/protocol/errors.ts";
import { type Finding, note, ok, problem } from "../../agents/findings.ts";
import { type Connection, connectionPath } from "../../base/connections.ts";
import { awaitLink } from "../../base/device-control/set-up.ts";
import { ensureDevice } from "../../base/device-control/start.ts";
import { type DeviceStatus, doorUrl } from "../../base/front-door.ts";
import { programsBeside } from "../../base/node-command.ts";
import { count } from "../../base/output.ts";

/** Starts the device as a session would, and reports on its link, policy and spool. */
export async function examineInstalledDevice(
  ref: Connection,
  { reinstall, keyFix }: { reinstall: string; keyFix: string },
): Promise<Finding[]> {
  const programs = programsBeside(process.argv[1] as string);
  try {
    const { connection, status } = await awaitLink(await ensureDevice(ref, programs));
    const running = ok(
      `The device runs at ${doorUrl(connection)}, and ${status.judge === "device" ? "judges" : "relays"} events.`,
    );
    if (connection.deviceKey !== undefined) {
      const log = `See ${connectionPath(connection, "log")}.`;
      return [running, examineLink(status, { keyFix, log }), examinePolicy(status, log), examineSpool(status, log)];
    }
    const fix = "Install with an admin key, or with HOOKYARD_DEVICE_KEY beside the ingest key.";
    return [running, note("It has no device key, so no hook runs while the gateway is out of reach.", fix)];
  } catch (error) {
    return [problem(messageOf(error), reinstall)];
  }
}

function examineLink({ link }: DeviceStatus, fixes: { keyFix: string; log: string }): Finding {
  if (link === "connected") return ok("Its link to the gateway is up.");
  if (link === "revoked")
    return problem("Its key was revoked, so it gets no new policy and sends nothing.", fixes.keyFix);
  return problem(`Its link to the gateway is ${link}, so the hooks that run there fail.`, fixes.log);
}

function examinePolicy({ policy }: DeviceStatus, fix: string): Finding {
  if (policy.kind === "held" && policy.fault) return problem(policy.fault, fix);
  if (policy.kind === "held") return ok(`It holds version ${policy.version} of the policy.`);
  return problem(`Its policy is ${policy.kind}, so gates block until it reaches the gateway.`, fix);
}

function examineSpool({ spool: { bytes, gaps }, link }: DeviceStatus, fix: string): Finding {
  if (gaps > 0) return problem(`Its spool had no room for ${count(gaps, "event")}.`, fix);
  if (bytes === 0) return ok("Its spool is empty.");
  const what = `Its spool holds ${Math.ceil(bytes / 1024)} KiB that the gateway does not have yet.`;
  return link === "connected" ? ok(what) : note(what);
}
