import { startModel } from "../model.ts";
import { baseEnv, finish, pinned, type Request, type RunOptions, startClient } from "./client.ts";

/** Runs Claude Code headless for one prompt, in the manner of the other clients. */
export async function runClaudeCode(options: RunOptions) {
  const { home, prompt = "Go.", steps = [], args = [] } = options;
  const requests: Request[] = [];
  const model = await startModel(async ({ body }) => {
    // A side request, such as for a title, offers no tools.
    const step = body.tools?.length ? steps[requests.push(body) - 1] : undefined;
    const reply = (typeof step === "function" ? await step() : step) ?? "Done.";
    return typeof reply === "string" ? reply : { tools: [reply].flat() };
  });
  const env = { ...baseEnv(home), ...options.env, ANTHROPIC_BASE_URL: model.url };
  const client = startClient([pinned("claude"), "-p", prompt, ...args], options, env);
  return finish(client, { requests, url: model.url, close: () => void model.close() });
}
