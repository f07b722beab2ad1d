import { spawnSync } from "node:child_process";
import { userInfo } from "node:os";
import { dirname, join } from "node:path";
import { readFileIfPresent } from "../../base/files.ts";
import { type Environment, ownProgram } from "../../base/find-program.ts";
import { userSettingsFile } from "./settings.ts";

const PREFERENCES = "/Library/Managed Preferences";
const PLIST = "com.anthropic.claudecode.plist";
const REGISTRY_KEYS = ["HKLM\\SOFTWARE\\Policies\\ClaudeCode", "HKCU\\SOFTWARE\\Policies\\ClaudeCode"];
const REGISTRY_FRESH_MS = 60_000;

let registry: { readAtMs: number; texts: string[] } | undefined;

/**
 * The managed settings that are not in the managed folder: the client's copy of its server's, and those of MDM. They
 * come as text, in which even a binary property list spells out its keys. Throws if one cannot be read.
 */
export function deliveredPolicies(env: Environment): string[] {
  const plists = [join(PREFERENCES, PLIST), ...(process.platform === "darwin" ? [userPlist()] : [])];
  const files = [join(dirname(userSettingsFile(env)), "remote-settings.json"), ...plists];
  const texts = [...files.map(readFileIfPresent), ...(process.platform === "win32" ? registryPolicies() : [])];
  return texts.filter((text): text is string => text !== undefined && !/^[\s{}]*$/.test(text));
}

function userPlist(): string {
  return join(PREFERENCES, userInfo().username, PLIST);
}

function registryPolicies(): string[] {
  if (!registry || Date.now() - registry.readAtMs > REGISTRY_FRESH_MS) {
    const query = (key: string): string =>
      spawnSync(ownProgram("reg"), ["query", key, "/v", "Settings"], { encoding: "utf8", windowsHide: true }).stdout;
    registry = { readAtMs: Date.now(), texts: REGISTRY_KEYS.map(query) };
  }
  return registry.texts;
}
