import type { HookDefinition } from "../../protocol/hook.ts";
import type { RuleHandler } from "../../protocol/rule.ts";

/** One rule of a pack. Its hook is named `pack/rule`, and a released name never changes: updates go by it. */
export interface PackRule extends Omit<RuleHandler, "type">, Pick<HookDefinition, "matcher"> {
  name: string;
  reason: string;
}

export interface Pack {
  name: string;
  summary: string;
  /** The event that its rules judge. */
  event: string;
  rules: PackRule[];
}
