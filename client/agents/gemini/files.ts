import { homedir } from "node:os";
import { join, resolve } from "node:path";

export const EXTENSION = "hookyard";

export const MANAGED_FOLDER =
  process.platform === "darwin" ? "/Library/Application Support/GeminiCli" : "/etc/gemini-cli";

export function userFolder(): string {
  return resolve(process.env.GEMINI_CLI_HOME || homedir(), ".gemini");
}

export function settingsFile(folder: string): string {
  return join(folder, "settings.json");
}

export function extensionHooksFile(folder: string): string {
  return join(folder, "extensions", EXTENSION, "hooks", "hooks.json");
}
