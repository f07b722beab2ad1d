import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { baseEnv, finish, pinned, type RunOptions, sendEvents, startApi, startClient } from "./client.ts";

/** What a user's ~/.gemini/settings.json needs for a headless run. It is written only where there is no such file. */
export const GEMINI_SETTINGS = {
  security: { auth: { selectedType: "gemini-api-key" } },
  general: { enableAutoUpdate: false, enableAutoUpdateNotification: false },
  privacy: { usageStatisticsEnabled: false },
  telemetry: { enabled: false },
};

const replyOf = (parts: object[]) => ({
  candidates: [{ content: { role: "model", parts }, finishReason: "STOP", index: 0 }],
  usageMetadata: { promptTokenCount: 10, candidatesTokenCount: 1, totalTokenCount: 11 },
});

/**
 * Runs Gemini CLI headless in a trusted folder: set `GEMINI_CLI_TRUST_WORKSPACE` to undefined to test trust itself.
 * Its tools are `run_shell_command {command}`, `write_file {file_path, content}`, `mcp_server_tool` and so on.
 */
export async function runGemini(options: RunOptions) {
  const { home, prompt = "Go.", model = "gemini-2.5-pro", args = ["--approval-mode", "yolo"] } = options;
  const settings = join(home, ".gemini", "settings.json");
  mkdirSync(dirname(settings), { recursive: true });
  if (!existsSync(settings)) writeFileSync(settings, JSON.stringify(GEMINI_SETTINGS));

  const api = await startApi(
    {
      isTurn: (url) => url.includes(":streamGenerateContent"),
      answer(response, reply) {
        const parts =
          typeof reply === "string"
            ? [{ text: reply }]
            : reply.map(({ name, input }) => ({ functionCall: { name, args: input } }));
        sendEvents(response, [replyOf(parts)]);
      },
      // Token counts, summaries and the like.
      answerOther(response, url, { generationConfig }) {
        const text = generationConfig?.responseMimeType === "application/json" ? "{}" : "A side answer.";
        const body = url.includes(":countTokens") ? { totalTokens: 10 } : replyOf([{ text }]);
        response.writeHead(200, { "content-type": "application/json" }).end(JSON.stringify(body));
      },
    },
    options.steps,
  );
  const env = {
    ...baseEnv(home),
    GEMINI_API_KEY: "dummy",
    GOOGLE_GEMINI_BASE_URL: api.url,
    GEMINI_CLI_TRUST_WORKSPACE: "true",
    // Saves starting a second Node process.
    GEMINI_CLI_NO_RELAUNCH: "true",
    ...options.env,
  };
  return finish(startClient([pinned("gemini"), "-m", model, ...args, "-p", prompt], options, env), api);
}
