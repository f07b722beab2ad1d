import { digestOfWhatRuns } from "../../protocol/approval.ts";
import type { HookDefinition } from "../../protocol/hook.ts";
import { placeOf } from "../handlers/index.ts";

/** What a publisher signs of a hook. Nothing for a rule, code, or a hook that the gateway calls: no machine runs those. */
export function commandOf(hook: HookDefinition): string | undefined {
  const { handler, device } = hook;
  const isOnMachine = placeOf({ handler, device, origin: { kind: "api" } }, undefined) === "device";
  return isOnMachine ? digestOfWhatRuns(hook) : undefined;
}
