import { rmSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { readFileIfPresent, writePrivateFile } from "./files.ts";

/** Which gateway the commands talk to, and as whom. */
export interface Profile {
  url: string;
  key: string;
}

export interface SavedProfile extends Profile {
  /** `serve` never replaces what `login` saved, which may be the only copy of a key. */
  savedBy: "serve" | "login" | "install";
}

/** A path in the folder where Hookyard keeps this user's files. */
export function homePath(...parts: string[]): string {
  return join(process.env.HOOKYARD_HOME || join(homedir(), ".hookyard"), ...parts);
}

export function profilePath(): string {
  return homePath("profile.json");
}

/** `HOOKYARD_URL` and `HOOKYARD_KEY`, else what `serve` or `login` saved. */
export function currentProfile(): Profile {
  const url = process.env.HOOKYARD_URL ? gatewayUrl(process.env.HOOKYARD_URL) : undefined;
  const key = process.env.HOOKYARD_KEY?.trim();
  if (url && key) return { url, key };

  const saved = readSavedProfile();
  // A saved key goes only to the gateway that it was saved for.
  if (url && url !== saved?.url) throw new Error(`No key is saved for ${url}. Set HOOKYARD_KEY too.`);
  if (!saved) {
    throw new Error(
      'No gateway is set up. Start one with "hookyard serve", use your team\'s with "hookyard join" or "hookyard login", or set HOOKYARD_URL and HOOKYARD_KEY.',
    );
  }
  return { url: saved.url, key: key || saved.key };
}

export function readSavedProfile(): SavedProfile | undefined {
  const text = readFileIfPresent(profilePath());
  if (text === undefined) return undefined;

  // Checked by hand, because every command reads it and zod would double their start-up time.
  try {
    const { url, key, savedBy } = JSON.parse(text);
    return { url: gatewayUrl(url), key: key.trim(), savedBy };
  } catch {
    throw new Error(`${profilePath()} is damaged. Delete it, then run "hookyard serve" or "hookyard login".`);
  }
}

export function saveProfile({ url, key }: Profile, savedBy: SavedProfile["savedBy"] = "login"): void {
  writePrivateFile(profilePath(), `${JSON.stringify({ url: gatewayUrl(url), key, savedBy }, null, 2)}\n`);
}

export function forgetProfile(): void {
  rmSync(profilePath(), { force: true });
}

/** A gateway's address as it was typed, checked and with no final slash. */
export function gatewayUrl(text: string): string {
  const url = URL.parse(text);
  if (!url || !/^https?:$/.test(url.protocol)) {
    throw new Error(`"${text}" is not a gateway's URL. Write it as in http://127.0.0.1:8787.`);
  }
  return url.origin + url.pathname.replace(/\/$/, "");
}
