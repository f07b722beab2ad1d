import { MIN_SECRET_CHARS } from "../../core/privacy/known-secrets.ts";
import type { RetiredSecret, TenantConfig } from "../../protocol/config.ts";
import { MAX_CONFIG_ENTRY_BYTES } from "../../protocol/limits.ts";
import { secretsOf } from "./secrets.ts";

/** A delivery can wait for a week, be retried for days, and then be kept for another week. */
const KEEP_MS = 30 * 86_400_000;
/** They are one entry of the configuration. Past this size, the oldest go early. */
const MAX_BYTES = MAX_CONFIG_ENTRY_BYTES - 1024;

/**
 * The edited configuration, remembering the secrets that the edit replaced or deleted. A delivery's body is stored as it
 * was sent and masked when it is shown, which takes every secret that it may hold.
 */
export function withRetiredSecrets(before: TenantConfig, edited: TenantConfig, nowMs: number): TenantConfig {
  const inUse = new Set(secretsOf(edited));
  const newestFirst = [
    ...Array.from(new Set(secretsOf(before)), (value) => ({ value, untilMs: nowMs + KEEP_MS })),
    ...(before.retired?.secrets ?? []),
  ].filter(({ value, untilMs }) => !inUse.has(value) && value.length >= MIN_SECRET_CHARS && untilMs > nowMs);

  const secrets: RetiredSecret[] = [];
  let bytes = 0;
  for (const secret of newestFirst) {
    bytes += Buffer.byteLength(JSON.stringify(secret)) + 1;
    if (bytes > MAX_BYTES) break;
    secrets.push(secret);
  }
  return { ...edited, retired: secrets.length > 0 ? { secrets } : undefined };
}
