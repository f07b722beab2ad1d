import {
  baseEnv,
  type Call,
  finish,
  MODULES,
  pinned,
  type RunOptions,
  sendEvents,
  startApi,
  startClient,
} from "./client.ts";

/**
 * Runs Copilot CLI headless and offline. Its tools are `bash {command, description}`, `view {path}` and `server-tool`.
 * A Claude model also gets `create {path, file_text}` and `edit`, and gpt-5.4 gets `apply_patch`.
 */
export async function runCopilot(options: RunOptions) {
  const { home, prompt = "Go.", model = "claude-sonnet-4.5", args = ["--allow-all-tools"] } = options;
  const api = await startApi(
    {
      isTurn: (url) => url.endsWith("/chat/completions"),
      answer(response, reply, turn, request) {
        const isText = typeof reply === "string";
        const content = isText ? { content: reply } : { tool_calls: reply.map((call, at) => callOf(call, turn, at)) };
        const message = { role: "assistant", ...content };
        const finish_reason = isText ? "stop" : "tool_calls";
        const head = { id: `chat_${turn}`, created: 1, model: request.model };
        const usage = { prompt_tokens: 10, completion_tokens: 1, total_tokens: 11 };
        if (!request.stream) {
          const body = { ...head, object: "chat.completion", choices: [{ index: 0, message, finish_reason }], usage };
          return void response.writeHead(200, { "content-type": "application/json" }).end(JSON.stringify(body));
        }
        const chunk = { ...head, object: "chat.completion.chunk" };
        sendEvents(response, [
          { ...chunk, choices: [{ index: 0, delta: message, finish_reason: null }] },
          { ...chunk, choices: [{ index: 0, delta: {}, finish_reason }], usage },
          "[DONE]",
        ]);
      },
    },
    options.steps,
  );
  const env = {
    ...baseEnv(home),
    COPILOT_OFFLINE: "true",
    COPILOT_AUTO_UPDATE: "false",
    // The client unpacks 235 MB on its first start, so all homes share one copy.
    COPILOT_PKG_CACHE_HOME: `${MODULES}.cache/copilot`,
    COPILOT_PROVIDER_TYPE: "openai",
    COPILOT_PROVIDER_BASE_URL: `${api.url}/v1`,
    COPILOT_PROVIDER_API_KEY: "dummy",
    COPILOT_MODEL: model,
    ...options.env,
  };
  return finish(startClient([pinned("copilot"), "-p", prompt, ...args], options, env), api);
}

function callOf({ name, input }: Call, turn: number, index: number) {
  const id = `call_${turn}_${index}`;
  return typeof input === "string"
    ? { index, id, type: "custom", custom: { name, input } }
    : { index, id, type: "function", function: { name, arguments: JSON.stringify(input) } };
}
