import type { HookDefinition } from "../../../protocol/hook.ts";

/** Of the handlers that one event selects, Claude Code runs only the last with each key. Other types have none. */
export function duplicateKey({ handler, if: rule }: HookDefinition): string | undefined {
  if (handler.type === "http") return JSON.stringify([rule, handler.url]);
  if (handler.type === "command") return JSON.stringify([rule, handler.command, handler.args, handler.shell ?? "bash"]);
  return undefined;
}
