import type { HandlerType } from "../../protocol/handler.ts";
import type { HookDefinition } from "../../protocol/hook.ts";
import { scrubbedExcerpt } from "../privacy/scrub.ts";
import { code } from "./code/index.ts";
import { callback, command } from "./device/index.ts";
import type { HandlerKind, Place, PlacedHook, RunHandler } from "./handler.ts";
import { http } from "./http/index.ts";
import { mcpTool } from "./mcp-tool/index.ts";
import { agent } from "./model/agent.ts";
import { prompt } from "./model/prompt.ts";
import { missingCredential } from "./needs.ts";
import { rule } from "./rule/index.ts";

export const HANDLERS: { readonly [T in HandlerType]: HandlerKind<T> } = {
  command,
  http,
  mcp_tool: mcpTool,
  prompt,
  agent,
  rule,
  code,
  callback,
};

const FAILURE_CHARS = 2000;

export function kindOf({ handler }: Pick<HookDefinition, "handler">): HandlerKind<HandlerType> {
  return HANDLERS[handler.type] as HandlerKind<HandlerType>;
}

export function placeOf(hook: PlacedHook, allowNetwork: string | undefined): Place {
  const kind = kindOf(hook);
  return kind.pickPlace?.(hook, allowNetwork) ?? kind.places[0];
}

export const runHandler: RunHandler<HandlerType> = async (call, context) => {
  const result = missingCredential(call.hook, context.config) ?? (await kindOf(call.hook).run(call, context));
  // A failure can quote a server that echoed our credentials, and its message can end up in the answer.
  return result.kind === "failed"
    ? { ...result, message: scrubbedExcerpt(result.message, FAILURE_CHARS, context.scrub) }
    : result;
};
