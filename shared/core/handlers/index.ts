import { scrubberFor } from "../../platform/tenancy/scrub.ts";
import type { HandlerType } from "../../protocol/handler.ts";
import { httpRunsOnDevice, runOnDevice } from "./device.ts";
import type { RunHandler } from "./handler.ts";
import { policyRefusal, runHttp } from "./http/index.ts";
import { runMcpTool } from "./mcp-tool/index.ts";
import { runAgent } from "./model/agent.ts";
import { runPrompt } from "./model/prompt.ts";

const HANDLERS: { [T in HandlerType]: RunHandler<T> } = {
  command: runOnDevice,
  callback: runOnDevice,
  http: async (call, context) =>
    policyRefusal(call.hook, context.config) ??
    (httpRunsOnDevice(call.hook, context.env) ? runOnDevice : runHttp)(call, context),
  mcp_tool: runMcpTool,
  prompt: runPrompt,
  agent: runAgent,
};

const FAILURE_CHARS = 2000;

export const runHandler: RunHandler<HandlerType> = async (call, context) => {
  const result = await (HANDLERS[call.hook.handler.type] as RunHandler<HandlerType>)(call, context);
  // A failure can quote a server that echoed our credentials, and its message can end up in the answer.
  return result.kind === "failed"
    ? { ...result, message: scrubberFor(context.config)(result.message, FAILURE_CHARS) }
    : result;
};
