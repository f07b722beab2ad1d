import { createCipheriv, createDecipheriv, createHmac, randomBytes } from "node:crypto";
import type { Env } from "../objects/env.ts";
import { knownKeys, requireSecret } from "./keys.ts";

const CIPHER = "aes-256-gcm";
const IV_BYTES = 12;
const TAG_BYTES = 16;

/** Encrypts text under a key of the tenant's own, which is derived from the gateway's. */
export function seal(env: Env, tenantId: string, text: string): string {
  const iv = randomBytes(IV_BYTES);
  const cipher = createCipheriv(CIPHER, tenantKey(requireSecret(env, "ENCRYPTION_KEY"), tenantId), iv);
  const encrypted = Buffer.concat([cipher.update(text, "utf8"), cipher.final()]);
  return Buffer.concat([iv, cipher.getAuthTag(), encrypted]).toString("base64");
}

/** Opens what was sealed under any key that the gateway knows, so that nothing is unreadable during a rotation. */
export function unseal(env: Env, tenantId: string, sealed: string): string {
  const bytes = Buffer.from(sealed, "base64");
  for (const key of knownKeys(env)) {
    const text = decrypt(tenantKey(key, tenantId), bytes);
    if (text !== undefined) return text;
  }
  throw new Error("This was encrypted with a key that the gateway does not have, or it is damaged.");
}

/** The same text, under the current key. */
export function reseal(env: Env, tenantId: string, sealed: string): string {
  return seal(env, tenantId, unseal(env, tenantId, sealed));
}

function decrypt(key: Uint8Array, bytes: Buffer): string | undefined {
  const decipher = createDecipheriv(CIPHER, key, bytes.subarray(0, IV_BYTES));
  decipher.setAuthTag(bytes.subarray(IV_BYTES, IV_BYTES + TAG_BYTES));
  try {
    return Buffer.concat([decipher.update(bytes.subarray(IV_BYTES + TAG_BYTES)), decipher.final()]).toString();
  } catch {
    return undefined;
  }
}

function tenantKey(gatewayKey: string, tenantId: string): Uint8Array {
  return createHmac("sha256", gatewayKey).update(`seal:${tenantId}`).digest();
}
