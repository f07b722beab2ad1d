import { execFile } from "node:child_process";
import { existsSync, statSync } from "node:fs";
import { join, sep } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { Lru } from "../../shared/util/lru.ts";
import { connections } from "../base/connections.ts";
import { ownProgram } from "../base/find-program.ts";
import type { LocalSession } from "./agent.ts";
import { nativeFileOf, pluginUrls } from "./claude-code/native-hooks.ts";
import { readRecord, type SessionRecord, sessionFile } from "./session-records.ts";

/** The client sends some events without waiting for the forwarder that announces the session, or a `cd`. */
const ANNOUNCEMENT_WAIT_MS = 2000;
const POLL_MS = 5;
/** The client writes `cwd` ahead of anything large or nested, which spares parsing megabytes for it. */
const CWD_MEMBER = /"cwd":\s*("(?:[^"\\]|\\.){1,4096}")/;
/** InstructionsLoaded is the one event of Claude Code that does not wait for SessionStart. */
const AT_START = /"load_reason":\s*"session_start"/;
/** Nor does Copilot's first prompt. */
const COPILOT_PROMPT = '"hookyard":{"agent":"copilot","event":"UserPromptSubmit"}';
const ENV_FILE_EVENTS = ["Setup", "SessionStart", "CwdChanged", "FileChanged"];
/** Clear of the numbers that the client gives its own hooks. */
const FIRST_ENV_FILE_NUMBER = 1000;

/** A session's record as it was last read, and what this process has worked out about it. */
interface CachedSession {
  stamp: string;
  record: SessionRecord;
  envFileHooks: string[];
  /** For a directory that was not announced when an event named it: whether it proved to be the session's. */
  checkedDirectories: Lru<string, Promise<boolean>>;
}

const sessions = new Lru<string, CachedSession>(1000);

/** Finds nothing for a remote session. */
export function findSession(sessionId: string): LocalSession | undefined {
  const known = load(sessionId);
  if (!known) return undefined;

  const { record, envFileHooks } = known;
  return {
    projectRoot: record.projectRoot,
    cwd: record.directories.at(-1) ?? record.projectRoot,
    env: record.env,
    nativeFileOf: (hook, pluginRoot) => nativeFileOf(hook, record, pluginRoot),
    pluginUrls: () => pluginUrls(record),
    readTranscript: async (input) =>
      (await import("./claude-code/transcript.ts")).readTranscript(record.transcriptPath, input),

    // Each hook has a file of its own, as in the client, so that one's `>` cannot undo another's.
    envFileFor(event, hookId) {
      if (!record.envDirectory || !ENV_FILE_EVENTS.includes(event)) return undefined;
      if (!envFileHooks.includes(hookId)) envFileHooks.push(hookId);
      const number = FIRST_ENV_FILE_NUMBER + envFileHooks.indexOf(hookId);
      return join(record.envDirectory, `${event.toLowerCase()}-hook-${number}.sh`);
    },
  };
}

/**
 * The session as it stood for this event. The event's `cwd` can only pick among the directories that this machine knows
 * the session to have entered. Any other leaves it in the latest of those.
 */
export async function sessionAt(sessionId: string, payload: string): Promise<LocalSession | undefined> {
  if (!load(sessionId) && mayPrecedeAnnouncement(payload)) await announced(() => load(sessionId) !== undefined);

  const known = load(sessionId);
  const quoted = known && CWD_MEMBER.exec(payload)?.[1];
  const cwd: string | undefined = quoted && JSON.parse(quoted);
  const isConfirmed = known && cwd && (await confirm(sessionId, known, cwd));

  const session = findSession(sessionId);
  return session && isConfirmed ? { ...session, cwd } : session;
}

function mayPrecedeAnnouncement(payload: string): boolean {
  return (AT_START.test(payload) || payload.includes(COPILOT_PROMPT)) && connections().length > 0;
}

function load(sessionId: string): CachedSession | undefined {
  const path = sessionFile(sessionId);
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats) return undefined;

  const stamp = `${stats.ino}:${stats.size}:${stats.mtimeMs}`;
  const before = sessions.get(sessionId);
  if (before?.stamp === stamp) return before;

  const record = readRecord(path);
  const known = record && {
    envFileHooks: [],
    checkedDirectories: new Lru<string, Promise<boolean>>(100),
    ...before,
    stamp,
    record,
  };
  if (known) sessions.set(sessionId, known);
  return known;
}

async function confirm(
  sessionId: string,
  { record, checkedDirectories }: CachedSession,
  directory: string,
): Promise<boolean> {
  if (record.directories.includes(directory)) return true;
  if (record.announcesMoves === false) return false;

  const verdict = checkedDirectories.get(directory) ?? investigate(sessionId, record.projectRoot, directory);
  checkedDirectories.set(directory, verdict);
  return verdict;
}

async function investigate(sessionId: string, projectRoot: string, directory: string): Promise<boolean> {
  // The client announces nothing when it or a subagent enters a worktree.
  if (await isWorktreeOf(projectRoot, directory)) return true;
  return announced(() => load(sessionId)?.record.directories.includes(directory));
}

async function announced(isKnown: () => boolean | undefined): Promise<boolean> {
  for (const untilMs = Date.now() + ANNOUNCEMENT_WAIT_MS; Date.now() < untilMs; await sleep(POLL_MS)) {
    if (isKnown()) return true;
  }
  return false;
}

async function isWorktreeOf(projectRoot: string, directory: string): Promise<boolean> {
  if (!existsSync(`${directory}${sep}.git`)) return false;
  try {
    const { stdout } = await promisify(execFile)(ownProgram("git"), ["worktree", "list", "--porcelain"], {
      cwd: projectRoot,
    });
    return stdout.split("\n").includes(`worktree ${directory}`);
  } catch {
    return false;
  }
}
