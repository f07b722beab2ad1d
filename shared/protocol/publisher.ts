import { createHash, createPublicKey, type KeyObject, sign, verify } from "node:crypto";
import * as z from "zod";
import { digestOf } from "./device-digest.ts";

// A publisher is an Ed25519 key that never reaches the gateway. The gateway only carries what it has signed.

export const FingerprintSchema = z
  .string()
  .regex(/^[0-9a-f]{64}$/, 'A fingerprint is the 64 hexadecimal digits that "hookyard publishers key" prints');

/** Covers every other member of the statement that holds it. */
export const SignatureSchema = z.object({ publicKey: z.base64url().length(43), value: z.base64url().length(86) });
export type Signature = z.infer<typeof SignatureSchema>;

export const PublisherSchema = z.object({ fingerprint: FingerprintSchema, name: z.string().min(1).max(200) });
export type Publisher = z.infer<typeof PublisherSchema>;

/** Who may publish for a tenant. Each change is a new list, which one of the list before it signs. */
export const PublisherListSchema = z.object({
  kind: z.literal("publishers"),
  tenantId: z.string(),
  sequence: z.int().positive(),
  publishers: z.array(PublisherSchema).min(1).max(50),
  signature: SignatureSchema,
});
export type PublisherList = z.infer<typeof PublisherListSchema>;

/** The publishers that a machine trusts, and the list that named them. An invite's publisher has the sequence 0. */
export const TrustedPublishersSchema = z.object({ sequence: z.int(), fingerprints: z.array(FingerprintSchema) });
export type TrustedPublishers = z.infer<typeof TrustedPublishersSchema>;

export function signed<const Statement extends { kind: string; tenantId: string }>(
  statement: Statement,
  privateKey: KeyObject,
): Statement & { signature: Signature } {
  const value = sign(null, Buffer.from(digestOf(statement)), privateKey).toString("base64url");
  return { ...statement, signature: { publicKey: publicKeyOf(privateKey), value } };
}

/** The fingerprint of whoever signed a statement for this tenant. None if it was altered, or is another tenant's. */
export function signerOf(
  { signature, ...statement }: { tenantId: string; signature: Signature },
  tenantId: string,
): string | undefined {
  const key = createPublicKey({ format: "jwk", key: { kty: "OKP", crv: "Ed25519", x: signature.publicKey } });
  const isIntact = verify(null, Buffer.from(digestOf(statement)), key, Buffer.from(signature.value, "base64url"));
  return isIntact && statement.tenantId === tenantId ? fingerprintOf(signature.publicKey) : undefined;
}

export function publicKeyOf(privateKey: KeyObject): string {
  return privateKey.export({ format: "jwk" }).x as string;
}

export function fingerprintOf(publicKey: string): string {
  return createHash("sha256").update(Buffer.from(publicKey, "base64url")).digest("hex");
}

/** Takes each later list that someone trusted at that point has signed. An earlier list never comes back. */
export function followLists(
  from: TrustedPublishers,
  lists: readonly PublisherList[],
  tenantId: string,
): TrustedPublishers {
  let trusted = from;
  for (const list of lists) {
    if (list.sequence > trusted.sequence && trusted.fingerprints.includes(signerOf(list, tenantId) ?? "")) {
      trusted = { sequence: list.sequence, fingerprints: list.publishers.map(({ fingerprint }) => fingerprint) };
    }
  }
  return trusted;
}
