import type { ReplayPorts } from "../core/handlers/handler.ts";
import { loadSandbox } from "./handler-ports.ts";

/** What a hook needs to be tried on a past event, as a Worker provides it. */
export function replayPorts(tenantId: string, spend: ReplayPorts["spend"] = () => {}): ReplayPorts {
  return { tenantId, spend, loadSandbox };
}
