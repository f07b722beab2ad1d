import { createHmac } from "node:crypto";
import { cached } from "../../../util/cached.ts";
import { Lru } from "../../../util/lru.ts";

const BASE64 = /^[A-Za-z0-9+/]+={0,2}$/;

const keysBySecret = new Lru<string, Uint8Array[]>(1000);

export interface Signed {
  id: string;
  timestampSeconds: number;
  body: Uint8Array;
}

/**
 * Standard Webhooks headers. Its libraries decode a secret from base64, while the conversation format's
 * verifier uses the secret's text. Both accept any one of several signatures, so we send one for each.
 */
export function signatureHeaders(
  { id, timestampSeconds, body }: Signed,
  secrets: readonly string[],
): Record<string, string> {
  const prefix = Buffer.from(`${id}.${timestampSeconds}.`);
  const sign = (key: Uint8Array): string =>
    `v1,${createHmac("sha256", key).update(prefix).update(body).digest("base64")}`;
  return {
    "webhook-id": id,
    "webhook-timestamp": String(timestampSeconds),
    "webhook-signature": secrets
      .flatMap((secret) => cached(keysBySecret, secret, () => keysOf(secret)))
      .map(sign)
      .join(" "),
  };
}

function keysOf(secret: string): Uint8Array[] {
  const encoded = secret.replace(/^whsec_/, "");
  return [...(BASE64.test(encoded) ? [Buffer.from(encoded, "base64")] : []), Buffer.from(secret)];
}
