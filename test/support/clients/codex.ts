import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import {
  baseEnv,
  type Call,
  finish,
  pinned,
  type Request,
  type RunOptions,
  sendEvents,
  startApi,
  startClient,
} from "./client.ts";

const QUIET = {
  check_for_update_on_startup: false,
  "analytics.enabled": false,
  "feedback.enabled": false,
  "otel.metrics_exporter": "none",
  "features.plugins": false,
  "features.apps": false,
  "features.daemon_auto_start": false,
  "features.api_key_model_discovery": false,
};

/** Flags win over config.toml, and leave it as it is. */
const flagsFor = (settings: object) =>
  Object.entries(settings).flatMap(([key, value]) => ["-c", `${key}=${JSON.stringify(value)}`]);

/** Codex makes no helper programs if its home is under the temporary folder, so that moves into the home. */
function codexEnv(home: string) {
  for (const folder of ["tmp", ".codex"]) mkdirSync(join(home, folder), { recursive: true });
  return { ...baseEnv(home), TMPDIR: join(home, "tmp"), OPENAI_API_KEY: "dummy" };
}

/**
 * Runs `codex exec`, which skips untrusted hooks in silence: see `trustCodexHooks`. Its tools are `exec_command {cmd}`,
 * `apply_patch` and `mcp__server__tool`. Models after gpt-5.5 call them from a script.
 */
export async function runCodex(options: RunOptions) {
  const { home, prompt = "Go.", model = "gpt-5.5", args = ["--sandbox", "danger-full-access"] } = options;
  const api = await startApi(
    {
      isTurn: (url) => url.endsWith("/responses"),
      answer(response, reply, turn) {
        const id = `resp_${turn}`;
        const items =
          typeof reply === "string"
            ? [
                {
                  type: "message",
                  id: `msg_${turn}`,
                  role: "assistant",
                  content: [{ type: "output_text", text: reply }],
                },
              ]
            : reply.map((call, index) => itemOf(call, `call_${turn}_${index}`));
        const usage = { input_tokens: 10, output_tokens: 1, total_tokens: 11 };
        sendEvents(response, [
          { type: "response.created", response: { id } },
          ...items.map((item) => ({ type: "response.output_item.done", item })),
          { type: "response.completed", response: { id, usage } },
        ]);
      },
    },
    options.steps,
  );
  const flags = flagsFor({
    ...QUIET,
    model_provider: "scripted",
    "model_providers.scripted.name": "scripted",
    "model_providers.scripted.base_url": `${api.url}/v1`,
    "model_providers.scripted.wire_api": "responses",
    "model_providers.scripted.env_key": "OPENAI_API_KEY",
    "model_providers.scripted.request_max_retries": 0,
    "model_providers.scripted.stream_max_retries": 0,
  });
  const command = [pinned("codex"), "exec", "--skip-git-repo-check", ...flags, "-m", model, ...args, prompt];
  return finish(startClient(command, options, { ...codexEnv(home), ...options.env }), api);
}

function itemOf({ name: fullName, input }: Call, call_id: string) {
  const [, namespace, name = fullName] = /^(mcp__.+?)__(.+)$/.exec(fullName) ?? [];
  return typeof input === "string"
    ? { type: "custom_tool_call", call_id, namespace, name, input }
    : { type: "function_call", call_id, namespace, name, arguments: JSON.stringify(input) };
}

/** Trusts every hook that Codex finds, as a user would in `/hooks`. Returns them as they were listed before. */
export async function trustCodexHooks({ home, cwd }: Pick<RunOptions, "home" | "cwd">): Promise<Request[]> {
  const server = spawn(pinned("codex"), ["app-server", ...flagsFor(QUIET)], { cwd, env: codexEnv(home) });
  const lines = createInterface({ input: server.stdout })[Symbol.asyncIterator]();
  const send = (message: object) => server.stdin.write(`${JSON.stringify(message)}\n`);
  const call = async (method: string, params: object) => {
    send({ id: method, method, params });
    for (let line = await lines.next(); !line.done; line = await lines.next()) {
      const { id, result, error } = JSON.parse(line.value);
      if (id === method && error) throw new Error(`${method}: ${JSON.stringify(error)}`);
      if (id === method) return result;
    }
    throw new Error(`Codex's app server ended before it answered ${method}.`);
  };

  await call("initialize", { clientInfo: { name: "tests", version: "1" } });
  send({ method: "initialized" });
  const { hooks } = (await call("hooks/list", { cwds: [cwd] })).data[0];
  const value = Object.fromEntries(hooks.map(({ key, currentHash }: Request) => [key, { trusted_hash: currentHash }]));
  await call("config/batchWrite", { edits: [{ keyPath: "hooks.state", mergeStrategy: "upsert", value }] });
  server.stdin.end();
  await once(server, "close");
  return hooks;
}
