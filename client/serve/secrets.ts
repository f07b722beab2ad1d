import { randomBytes } from "node:crypto";

export interface GatewaySecrets {
  encryptionKey: string;
  operatorToken: string;
}

export function newSecret(): string {
  return randomBytes(32).toString("base64url");
}

/** The secrets that a Worker is given, locally and on Cloudflare alike. */
export function secretsOf(worker: string, { encryptionKey, operatorToken }: GatewaySecrets): Record<string, string> {
  if (worker === "hookyard" || worker === "hookyard-console") return {};
  return { ENCRYPTION_KEY: encryptionKey, ...(worker === "hookyard-management" && { OPERATOR_TOKEN: operatorToken }) };
}
