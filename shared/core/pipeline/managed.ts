import { HEADER } from "../../protocol/headers.ts";
import { BLOCKING_EXIT_CODE } from "../../protocol/outcome.ts";
import type { Invoke } from "../engine/call.ts";
import { MANAGED } from "../formats/claude-code/forwarder.ts";
import type { AcceptedEvent } from "./event.ts";

/**
 * Under `install --managed`, a user may still refuse to run a guard, but cannot pass its gate by doing so: a hook that
 * lacks their approval blocks, whatever its `onFailure`.
 */
export function requiringApproval({ headers, plan }: AcceptedEvent, invoke: Invoke): Invoke {
  if (plan.row.failureBlocks !== "gate" || headers.get(HEADER.forwarders) !== MANAGED) return invoke;

  return async (call) => {
    const result = await invoke(call);
    if (result.kind !== "failed" || result.cause !== "not_trusted") return result;
    const stderr = `This machine's administrator requires the hook "${call.hook.name}". ${result.message}`;
    const notes = ["The hook did not run. The machine is managed, so that blocks."];
    return { kind: "process", exitCode: BLOCKING_EXIT_CODE, stdout: "", stderr, notes };
  };
}
