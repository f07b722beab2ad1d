import { appendFileSync, existsSync, rmSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import * as z from "zod/mini";
import { digestOf } from "../../shared/protocol/device-digest.ts";
import { tryParseJson } from "../../shared/util/text.ts";
import { hasCode, namesIn, readFileIfPresent, writePrivateFile } from "../base/files.ts";
import { isAlive } from "../base/is-alive.ts";
import { homePath } from "../base/profile.ts";

// Sessions announce themselves in files that only their user can open. Unlike a socket, a file is still there for a
// device that starts later, and for any number of devices.

/** A record outlives its client by this long, for the hooks on its last events. */
const KEPT_AFTER_END_MS = 120_000;

/** What a session on this machine announced. None of it comes from the gateway, or goes there. */
const SessionRecordSchema = z.object({
  clientPid: z.number(),
  projectRoot: z.string(),
  /** Every directory that the session has stood in, the latest last. */
  directories: z.array(z.string()),
  /** False if the agent does not tell of its moves. Its hooks then run where it started. */
  announcesMoves: z.optional(z.boolean()),
  /** What the client gave its own hooks when the session started. */
  env: z.record(z.string(), z.string()),
  /** Where the client looks for the exports of hooks. */
  envDirectory: z.optional(z.string()),
  transcriptPath: z.optional(z.string()),
  /** The settings files whose hooks the client runs itself. */
  settingsFiles: z.array(z.string()),
  /** The plugins that it loaded when it started. */
  plugins: z.optional(z.array(z.object({ root: z.string(), id: z.optional(z.string()) }))),
  /** What those files held when the session started. */
  atStart: z.optional(z.object({ entryDigests: z.array(z.string()), hasOrdinaryForwarders: z.boolean() })),
  endedAtMs: z.optional(z.number()),
});
export type SessionRecord = z.infer<typeof SessionRecordSchema>;

const LinesSchema = z.array(z.partial(SessionRecordSchema));

/** The id comes from an event, so it must not be able to name a path. */
export function sessionFile(sessionId: string, name = "record.jsonl"): string {
  return homePath("sessions", digestOf(sessionId), name);
}

export function writeRecord(sessionId: string, record: SessionRecord): void {
  ifThereIsRoom(() => writePrivateFile(sessionFile(sessionId), `${JSON.stringify(record)}\n`));
}

/** Appends, since the client does not wait for one forwarder before it starts the next. */
export function addDirectory(sessionId: string, directory: string): void {
  appendLine(sessionFile(sessionId), { directories: [directory] });
}

/** Each line adds to those before it. A damaged record counts as none. */
export function readRecord(path: string): SessionRecord | undefined {
  const lines = (readFileIfPresent(path) ?? "").split("\n").slice(0, -1);
  const parts = LinesSchema.safeParse(lines.map(tryParseJson)).data ?? [];
  const directories = parts.flatMap((part) => part.directories ?? []);
  return SessionRecordSchema.safeParse(Object.assign({}, ...parts, { directories })).data;
}

/** A record holds its session's environment, secrets included, and so should not lie around. */
export function sweepRecords(): void {
  for (const path of recordPaths()) {
    const record = readRecord(path);
    if (record && record.endedAtMs === undefined) {
      if (!isAlive(record.clientPid)) appendLine(path, { endedAtMs: Date.now() });
      continue;
    }

    const sinceMs = record?.endedAtMs ?? statSync(dirname(path), { throwIfNoEntry: false })?.mtimeMs ?? 0;
    if (Date.now() - sinceMs > KEPT_AFTER_END_MS) rmSync(dirname(path), { recursive: true, force: true });
  }
}

export function hasRunningSession(): boolean {
  return recordPaths().some((path) => {
    const record = readRecord(path);
    return record !== undefined && record.endedAtMs === undefined && isAlive(record.clientPid);
  });
}

/** For when no forwarder is left to sweep them. */
export function removeRecords(): void {
  rmSync(homePath("sessions"), { recursive: true, force: true });
}

function recordPaths(): string[] {
  const folder = homePath("sessions");
  return namesIn(folder).map((name) => join(folder, name, "record.jsonl"));
}

function appendLine(path: string, part: Partial<SessionRecord>): void {
  if (existsSync(path)) ifThereIsRoom(() => appendFileSync(path, `${JSON.stringify(part)}\n`, { mode: 0o600 }));
}

/** A session without its record is still judged, so a full disk must not keep its event from the device. */
function ifThereIsRoom(write: () => void): void {
  try {
    write();
  } catch (error) {
    if (!hasCode(error, "ENOSPC") && !hasCode(error, "EDQUOT")) throw error;
  }
}
