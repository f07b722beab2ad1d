import { join } from "node:path";

export const MANAGED_FOLDER = "/etc/github-copilot";
export const POLICY_FILE = join(MANAGED_FOLDER, "policy.d", "hookyard.json");

export function hooksFile(folder: string): string {
  return join(folder, "hooks", "hookyard.json");
}
