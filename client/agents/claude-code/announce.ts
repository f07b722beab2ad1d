import { homedir } from "node:os";
import { dirname, resolve } from "node:path";
import { isInstalled } from "../../../shared/core/formats/claude-code/forwarder.ts";
import { HEADER } from "../../../shared/protocol/headers.ts";
import { readFileIfPresent, writePrivateFile } from "../../base/files.ts";
import { THIS_SYSTEM } from "../../base/find-program.ts";
import { asHeader } from "../../base/front-door.ts";
import { BOM, handlersIn, loadSettings } from "../hooks-file.ts";
import { addDirectory, readRecord, type SessionRecord, sessionFile, writeRecord } from "../session-records.ts";
import { optionsInLine, optionsInWords, type SettingsOptions } from "./command-line.ts";
import { installedPlugins, pluginHooksFile } from "./plugins.ts";
import { digestOfEntry, isManaged, settingsFilesOf } from "./settings.ts";

export const ANNOUNCING_EVENTS = ["Setup", "SessionStart", "CwdChanged"];

/** The fields that forwarders read. They come from the client itself, on standard input. */
export interface Payload {
  hook_event_name: string;
  session_id: string;
  cwd: string;
  new_cwd?: string;
  transcript_path?: string;
}

/** Nothing if the caller is Copilot or Cursor, which also run the commands in Claude Code's settings. */
export function payloadIn(bytes: Buffer): Payload | undefined {
  const payload = JSON.parse(bytes.toString().replace(BOM, ""));
  return "timestamp" in payload || "cursor_version" in payload ? undefined : payload;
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
  const { sources, settings, pluginDirs = [] } = await settingsOptionsOf(clientPid, projectRoot);
  const settingsFiles = settingsFilesOf(projectRoot, { sources, extra: fileOf(settings, projectRoot, sessionId) });
  const plugins = [
    ...pluginDirs.map((folder) => ({ root: resolve(projectRoot, folder) })),
    ...installedPlugins(settingsFiles.map(loadSettings), projectRoot),
  ];
  const record = {
    clientPid,
    projectRoot,
    directories: [projectRoot, cwd],
    env,
    envDirectory: env.CLAUDE_ENV_FILE && dirname(env.CLAUDE_ENV_FILE),
    transcriptPath: payload.transcript_path,
    settingsFiles,
    plugins,
    atStart: hooksAtStart([...settingsFiles, ...plugins.map(({ root }) => pluginHooksFile(root))]),
  };
  writeRecord(sessionId, record);
  return record;
}

/** All that the gateway is told of a session, besides its events. */
export function factHeaders(): Record<string, string> {
  const { CLAUDE_PROJECT_DIR, CLAUDE_CODE_ENTRYPOINT, CLAUDE_CODE_SESSION_ATTENDED } = process.env;
  return {
    [HEADER.projectRoot]: asHeader(CLAUDE_PROJECT_DIR),
    [HEADER.home]: asHeader(homedir()),
    // The entry point may be inherited. Only commands are told whether someone is really there.
    [HEADER.entrypoint]: CLAUDE_CODE_SESSION_ATTENDED === "1" ? "cli" : asHeader(CLAUDE_CODE_ENTRYPOINT),
  };
}

/** Nothing else says which settings the client was started with. */
async function settingsOptionsOf(pid: number, projectRoot: string): Promise<SettingsOptions> {
  if (process.platform === "linux") return optionsInWords(readFileIfPresent(`/proc/${pid}/cmdline`)?.split("\0") ?? []);
  if (process.platform === "win32") return optionsInWords([]);

  const { spawnSync } = await import("node:child_process");
  const line = spawnSync("/bin/ps", ["-ww", "-o", "args=", "-p", String(pid)], { encoding: "utf8" }).stdout ?? "";
  return optionsInLine(line.trimEnd(), (path) => THIS_SYSTEM.isFile(resolve(projectRoot, path)));
}

function hooksAtStart(files: string[]): SessionRecord["atStart"] {
  const entries = files.flatMap((file) => handlersIn(loadSettings(file)).map((entry) => ({ file, entry })));
  return {
    entryDigests: entries.flatMap(({ file, entry }) => (isInstalled(entry.handler) ? [] : digestOfEntry(file, entry))),
    hasOrdinaryForwarders: entries.some(({ file, entry }) => isInstalled(entry.handler) && !isManaged(file)),
  };
}

/** `--settings` takes a path, or the JSON itself. */
function fileOf(value: string | undefined, projectRoot: string, sessionId: string): string | undefined {
  if (!value?.trimStart().startsWith("{")) return value && resolve(projectRoot, value);
  const file = sessionFile(sessionId, "settings.json");
  writePrivateFile(file, value);
  return file;
}
