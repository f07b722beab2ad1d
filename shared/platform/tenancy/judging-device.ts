import { GatewayError } from "../../protocol/errors.ts";
import { HEADER } from "../../protocol/headers.ts";
import type { StoredKey } from "../../protocol/key.ts";
import type { Caller } from "./cache.ts";

/** A device that judges: it may speak for its name's sessions, and may know the policy. */
export interface JudgingDevice extends Caller {
  name: string;
  deviceKey: StoredKey;
}

/**
 * Takes an ingest key and a device key of one name. An ingest key alone must not read the policy or write traces, and a
 * device key alone must not send events. `find` is `loadCaller` or `readCaller`.
 */
export async function judgingDevice(
  request: Pick<Request, "headers">,
  find: (request: Pick<Request, "headers">) => Promise<Caller>,
): Promise<JudgingDevice> {
  const ingest = await find(request);
  const token = request.headers.get(HEADER.deviceKey);
  if (!token) throw needsBothKeys();

  const { tenant, key: deviceKey } = await find({ headers: new Headers({ authorization: `Bearer ${token}` }) });
  const name = deviceKey.device;
  const isPair = ingest.key.scope === "ingest" && deviceKey.scope === "device" && ingest.tenant.id === tenant.id;
  if (!isPair || name === undefined || name !== ingest.key.device) throw needsBothKeys();
  return { tenant, key: ingest.key, deviceKey, name };
}

function needsBothKeys(): GatewayError {
  const message = `This needs an ingest key in Authorization, and a device key of the same name in ${HEADER.deviceKey}.`;
  return new GatewayError("forbidden", message);
}
