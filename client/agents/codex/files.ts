import { join } from "node:path";

export const MANAGED_FOLDER = "/etc/codex";
export const REQUIREMENTS_FILE = join(MANAGED_FOLDER, "requirements.toml");

export function hooksFile(folder: string): string {
  return join(folder, "hooks.json");
}

export function configFile(folder: string): string {
  return join(folder, "config.toml");
}
