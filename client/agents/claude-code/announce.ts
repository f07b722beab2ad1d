import { homedir } from "node:os";
import { dirname, resolve } from "node:path";
import { HEADER } from "../../../shared/protocol/headers.ts";
import { readFileIfPresent, writePrivateFile } from "../../base/files.ts";
import { addDirectory, readRecord, type SessionRecord, sessionFile, writeRecord } from "./session-records.ts";
import { settingsFilesOf } from "./settings.ts";

/** The fields that forwarders read. They come from the client itself, on standard input. */
export interface Payload {
  hook_event_name: string;
  session_id: string;
  cwd: string;
  new_cwd?: string;
  transcript_path?: string;
}

/** Tells this machine's devices about a session, or about its move to another directory. */
export async function announce(payload: Payload, env: Record<string, string>): Promise<SessionRecord> {
  const { hook_event_name: event, session_id: sessionId, new_cwd: cwd = payload.cwd } = payload;
  const known = event === "CwdChanged" && readRecord(sessionFile(sessionId));
  if (known) {
    addDirectory(sessionId, cwd);
    return known;
  }

  const clientPid = Number(env.CLAUDE_PID ?? process.ppid);
  const projectRoot = env.CLAUDE_PROJECT_DIR ?? cwd;
  const words = await commandLineOf(clientPid);
  const record = {
    clientPid,
    projectRoot,
    directories: [projectRoot, cwd],
    env,
    envDirectory: env.CLAUDE_ENV_FILE && dirname(env.CLAUDE_ENV_FILE),
    transcriptPath: payload.transcript_path,
    settingsFiles: settingsFilesOf(projectRoot, {
      sources: optionIn(words, "--setting-sources")?.split(/\s*,\s*/),
      extra: fileOf(optionIn(words, "--settings"), projectRoot, sessionId),
    }),
  };
  writeRecord(sessionId, record);
  return record;
}

/** All that the gateway is told of a session, besides its events. */
export function factHeaders(): Record<string, string> {
  // Node writes a header as Latin-1, and the gateway reads it as UTF-8.
  const asHeader = (text = ""): string => (/\p{Cc}/u.test(text) ? "" : Buffer.from(text).toString("latin1"));
  const { CLAUDE_PROJECT_DIR, CLAUDE_CODE_ENTRYPOINT, CLAUDE_CODE_SESSION_ATTENDED } = process.env;
  return {
    [HEADER.projectRoot]: asHeader(CLAUDE_PROJECT_DIR),
    [HEADER.home]: asHeader(homedir()),
    // The entry point may be inherited. Only commands are told whether someone is really there.
    [HEADER.entrypoint]: CLAUDE_CODE_SESSION_ATTENDED === "1" ? "cli" : asHeader(CLAUDE_CODE_ENTRYPOINT),
  };
}

/** Nothing else says which settings the client was started with. */
async function commandLineOf(pid: number): Promise<string[]> {
  if (process.platform === "linux") return readFileIfPresent(`/proc/${pid}/cmdline`)?.split("\0") ?? [];

  const { spawnSync } = await import("node:child_process");
  const line = spawnSync("ps", ["-ww", "-o", "args=", "-p", String(pid)], { encoding: "utf8" }).stdout ?? "";
  // `ps` joins the words with spaces, so a value is taken to run up to the next option.
  return line
    .trim()
    .split(/ (?=--?[a-z])/)
    .map((option) => option.replace(/^(--[\w-]+) /, "$1="));
}

function optionIn(words: string[], name: string): string | undefined {
  const index = words.findLastIndex((word) => word === name || word.startsWith(`${name}=`));
  return words[index] === name ? words[index + 1] : words[index]?.slice(name.length + 1);
}

/** `--settings` takes a path, or the JSON itself. */
function fileOf(value: string | undefined, projectRoot: string, sessionId: string): string | undefined {
  if (!value?.trimStart().startsWith("{")) return value && resolve(projectRoot, value);
  const file = sessionFile(sessionId, "settings.json");
  writePrivateFile(file, value);
  return file;
}
