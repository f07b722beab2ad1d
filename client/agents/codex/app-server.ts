import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import * as z from "zod/mini";
import { tryParseJson } from "../../../shared/util/text.ts";
import { findProgram } from "../../base/find-program.ts";

// Codex is the authority on how it hashes a hook, and on which of its layers are in force. Its app server is JSON-RPC on stdio.

const TIMEOUT_MS = 30_000;
/** A question about hooks needs no network. */
const OFFLINE = ["check_for_update_on_startup", "analytics.enabled", "features.plugins", "features.apps"];

const ListingSchema = z.object({
  hooks: z.array(
    z.object({
      key: z.string(),
      eventName: z.string(),
      command: z.nullish(z.string()),
      sourcePath: z.string(),
      enabled: z.boolean(),
      isManaged: z.boolean(),
      currentHash: z.string(),
      trustStatus: z.string(),
    }),
  ),
  warnings: z.array(z.string()),
  errors: z.array(z.object({ message: z.string() })),
});
export type Listing = z.infer<typeof ListingSchema>;
export type ListedHook = Listing["hooks"][number];

export interface AppServer {
  /** The hooks that a session in this directory would load. */
  listHooks(cwd: string): Promise<Listing>;
  /** What `/hooks` does when the user approves them. */
  trust(hooks: readonly ListedHook[]): Promise<void>;
}

/** Throws if Codex is not on the PATH, or does not answer. */
export async function askCodex<Result>(folder: string, use: (server: AppServer) => Promise<Result>): Promise<Result> {
  const program = findProgram("codex", { cwd: process.cwd(), env: process.env });
  if (!program) throw new Error("codex is not on the PATH.");

  const child = spawn(program, ["app-server", ...OFFLINE.flatMap((name) => ["-c", `${name}=false`])], {
    cwd: folder,
    // Codex names a hook by its file's path. It resolves symbolic links in CODEX_HOME but not in its default folder, so
    // the variable is set only if the user sets it.
    env: { ...process.env, ...(process.env.CODEX_HOME && { CODEX_HOME: folder }) },
    timeout: TIMEOUT_MS,
  });
  const closed = once(child, "close").catch(() => {});
  let stderr = "";
  child.stderr.on("data", (text) => (stderr += text));
  child.stdin.on("error", () => {});
  const lines = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
  const send = (message: object): unknown => child.stdin.write(`${JSON.stringify(message)}\n`);

  const call = async (method: string, params: object): Promise<unknown> => {
    send({ id: method, method, params });
    for (let line = await lines.next(); !line.done; line = await lines.next()) {
      const { id, result, error } = Object(tryParseJson(line.value));
      if (id === method && error) throw new Error(`Codex refused ${method}: ${error.message}`);
      if (id === method) return result;
    }
    throw new Error(`Codex did not answer ${method}. ${stderr.trim().split("\n").at(-1)}`);
  };

  try {
    await call("initialize", { clientInfo: { name: "hookyard", version: "1" } });
    send({ method: "initialized" });
    return await use({
      listHooks: async (cwd) => ListingSchema.parse(Object(await call("hooks/list", { cwds: [cwd] })).data?.[0]),
      async trust(hooks) {
        const states = hooks.map(({ key, currentHash }) => [key, { trusted_hash: currentHash }]);
        const edit = { keyPath: "hooks.state", mergeStrategy: "upsert", value: Object.fromEntries(states) };
        await call("config/batchWrite", { edits: [edit] });
      },
    });
  } finally {
    child.stdin.end();
    await closed;
  }
}
