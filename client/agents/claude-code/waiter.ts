import { readdirSync, rmSync } from "node:fs";
import { basename, dirname } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import WebSocket from "ws";
import { WAKE } from "../../../shared/protocol/wake.ts";
import { readFileIfPresent } from "../../base/files.ts";
import { socketOptions } from "../../base/proxy.ts";
import { factHeaders } from "./announce.ts";
import { type Installation, localInstallations, waiterFilePrefix } from "./installations.ts";
import { refreshForwarders } from "./refresh.ts";
import { isAlive } from "./session-records.ts";

const WATCH_MS = 500;
const HEARTBEAT_MS = 15_000;
const INSTALLATION_CHECK_MS = 30_000;
const RETRY_MS = { first: 500, longest: 15_000 };

export interface Post {
  sessionId: string;
  clientPid: number;
  /** What this waiter's shell wrote into the client's waiter file. A newer waiter writes its own. */
  ticket: string;
}

/**
 * Waits until a hook wakes the session, and returns the text for the model. Returns nothing once it is no longer
 * wanted.
 */
export async function waitForWake(post: Post, installation: Installation): Promise<string | undefined> {
  const filePrefix = waiterFilePrefix(installation);
  removeFilesOfEndedClients(filePrefix);
  const parentPid = process.ppid;
  const isOnDuty = (): boolean =>
    process.ppid === parentPid &&
    isAlive(post.clientPid) &&
    readFileIfPresent(filePrefix + post.clientPid)?.trim() === post.ticket;

  const relieved = new AbortController();
  setInterval(() => isOnDuty() || relieved.abort(), WATCH_MS).unref();
  setInterval(() => {
    if (!localInstallations().some(({ key, paused }) => key === installation.key && !paused)) relieved.abort();
  }, INSTALLATION_CHECK_MS).unref();

  const { signal } = relieved;
  for (let retryMs = RETRY_MS.first; !signal.aborted && isOnDuty(); retryMs = Math.min(retryMs * 2, RETRY_MS.longest)) {
    const { text, isFinal, wasOpen } = await listen(post.sessionId, installation, isOnDuty, signal);
    // If the hook that woke us is new, nothing would yet start the next waiter.
    if (text && !installation.plan.wakes) await refreshForwarders();
    if (text || isFinal) return text;

    if (wasOpen) retryMs = RETRY_MS.first;
    await sleep(retryMs, undefined, { signal }).catch(() => {});
  }
  return undefined;
}

/** Holds one connection until it brings a text or ends. */
function listen(
  sessionId: string,
  { url, key }: Installation,
  isOnDuty: () => boolean,
  relieved: AbortSignal,
): Promise<{ text?: string | undefined; isFinal: boolean; wasOpen: boolean }> {
  const socket = new WebSocket(`${url}/v1/sessions/${encodeURIComponent(sessionId)}/wake`, {
    // The gateway may have been down or paused when the session started.
    ...socketOptions(url, { authorization: `Bearer ${key}`, ...factHeaders() }),
    handshakeTimeout: HEARTBEAT_MS,
  });
  let text: string | undefined;
  let wasOpen = false;
  let isSilent = false;
  let isTaking = false;

  // A text that has been asked for is no longer held, so it has to be delivered.
  const leave = (): unknown => isTaking || socket.terminate();
  relieved.addEventListener("abort", leave);

  const heartbeat = setInterval(() => {
    if (isSilent) return socket.terminate();
    isSilent = true;
    if (socket.readyState === socket.OPEN) socket.send(WAKE.ping);
  }, HEARTBEAT_MS);

  socket.on("open", () => {
    wasOpen = true;
  });
  socket.on("message", (data) => {
    const frame = String(data);
    isSilent = false;
    if (frame === WAKE.pong) return;

    if (frame !== WAKE.ring) {
      text = JSON.parse(frame);
      socket.terminate();
    } else if (isOnDuty() && !isTaking) {
      isTaking = true;
      socket.send(WAKE.take);
    }
  });

  // Every error is followed by a close.
  socket.on("error", () => {});
  return new Promise((resolve) => {
    socket.on("close", (code) => {
      clearInterval(heartbeat);
      relieved.removeEventListener("abort", leave);
      resolve({ text, wasOpen, isFinal: code === WAKE.dismissedCode });
    });
  });
}

function removeFilesOfEndedClients(prefix: string): void {
  for (const name of readdirSync(dirname(prefix))) {
    const pid = name.startsWith(basename(prefix)) && Number(name.slice(basename(prefix).length));
    if (pid && !isAlive(pid)) rmSync(prefix + pid, { force: true });
  }
}
