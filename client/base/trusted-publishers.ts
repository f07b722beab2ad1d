import { rmSync } from "node:fs";
import { FingerprintSchema, type TrustedPublishers, TrustedPublishersSchema } from "../../shared/protocol/publisher.ts";
import { tryParseJson } from "../../shared/util/text.ts";
import { readFileIfPresent, writePrivateFile } from "./files.ts";
import { homePath } from "./profile.ts";

const NOBODY: TrustedPublishers = { sequence: 0, fingerprints: [] };

/** A path in the folder that holds one tenant's publishers, and what they have published. */
export function publishedPath(tenantId: string, ...parts: string[]): string {
  // The id comes from a gateway.
  if (!/^[\w-]+$/.test(tenantId)) throw new Error(`${JSON.stringify(tenantId)} is not a tenant's id.`);
  return homePath("published", tenantId, ...parts);
}

/** A damaged file trusts nobody, and joining again replaces it. */
export function trustedPublishers(tenantId: string): TrustedPublishers {
  const text = readFileIfPresent(publishedPath(tenantId, "publishers.json")) ?? "";
  return TrustedPublishersSchema.safeParse(tryParseJson(text)).data ?? NOBODY;
}

export function saveTrustedPublishers(tenantId: string, trusted: TrustedPublishers): void {
  writePrivateFile(publishedPath(tenantId, "publishers.json"), `${JSON.stringify(trusted, null, 2)}\n`);
}

/**
 * Lets this machine run what a publisher signs for one tenant, and what those sign whom it names. One that is trusted
 * already changes nothing, so that no withdrawal is forgotten. Any other takes the place of all.
 */
export function trustPublisher(tenantId: string, fingerprint: string): void {
  if (trustedPublishers(tenantId).fingerprints.includes(fingerprint)) return;
  saveTrustedPublishers(tenantId, { sequence: 0, fingerprints: [FingerprintSchema.parse(fingerprint)] });
}

/** Ends the trust in a tenant's publishers, and deletes what they published. */
export function forgetPublishers(tenantId: string): void {
  rmSync(publishedPath(tenantId), { recursive: true, force: true });
}
