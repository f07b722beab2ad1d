import { randomBytes } from "node:crypto";

export interface GatewaySecrets {
  encryptionKey: string;
  /** The encryption keys before it. */
  retiredKeys: string[];
  operatorToken: string;
}

export function newSecret(): string {
  return randomBytes(32).toString("base64url");
}

/** The secrets that a Worker is given, locally and on Cloudflare alike. */
export function secretsOf(worker: string, secrets: GatewaySecrets): Record<string, string> {
  if (worker === "hookyard" || worker === "hookyard-console") return {};
  return {
    ENCRYPTION_KEY: secrets.encryptionKey,
    ...(secrets.retiredKeys.length > 0 && { RETIRED_KEYS: secrets.retiredKeys.join("\n") }),
    ...(worker === "hookyard-management" && { OPERATOR_TOKEN: secrets.operatorToken }),
  };
}
