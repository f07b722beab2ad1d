import { createHash, createHmac, randomBytes, timingSafeEqual } from "node:crypto";
import { GatewayError } from "../../protocol/errors.ts";
import { newId } from "../../protocol/ids.ts";
import type { KeyInput, StoredKey } from "../../protocol/key.ts";
import { tenantIdIn } from "../../protocol/key-format.ts";
import { Lru } from "../../util/lru.ts";
import type { Env } from "../objects/env.ts";

const MARK_DIGITS = 16;

interface KeyLookup {
  tenantId: string;
  keyHash: string;
}

/** Spares each event four digests. */
const lookups = new Lru<string, KeyLookup>(12_000);

export function newToken(env: Env, tenantId: string): string {
  const unmarked = `hy_${tenantId.replace("tnt_", "")}_${randomBytes(16).toString("hex")}`;
  return unmarked + markOf(requireSecret(env, "ENCRYPTION_KEY"), unmarked);
}

export function issueKey(
  env: Env,
  tenantId: string,
  input: KeyInput & { createdBy: string },
  id = newId("key"),
): { token: string; stored: StoredKey } {
  const token = newToken(env, tenantId);
  const expiresAt = input.expiresAt && new Date(input.expiresAt).toISOString();
  return { token, stored: { id, ...input, expiresAt, createdAt: new Date().toISOString(), hash: hashKey(token) } };
}

export function hashKey(token: string): string {
  return createHash("sha256").update(token).digest("hex");
}

/** Where a token's key is stored, if this gateway issued it. It may have been revoked since. */
export function lookupFor(env: Env, token: string): KeyLookup | undefined {
  const known = lookups.get(token);
  if (known) return known;

  const tenantId = tenantIdIn(token);
  if (!tenantId || !wasIssuedHere(env, token)) return undefined;
  const lookup = { tenantId, keyHash: hashKey(token) };
  lookups.set(token, lookup);
  return lookup;
}

function wasIssuedHere(env: Env, token: string): boolean {
  return knownKeys(env).some((key) => sameSecret(token.slice(-MARK_DIGITS), markOf(key, token.slice(0, -MARK_DIGITS))));
}

export function sameSecret(a: string, b: string): boolean {
  return timingSafeEqual(Buffer.from(hashKey(a)), Buffer.from(hashKey(b)));
}

export function bearerOf({ headers }: Pick<Request, "headers">): string {
  const token = /^Bearer +(\S+)$/i.exec(headers.get("authorization") ?? "")?.[1];
  if (!token) throw new GatewayError("unauthorized", "Send a key in the header `Authorization: Bearer KEY`.");
  return token;
}

export function requireSecret(env: object, name: "ENCRYPTION_KEY" | "OPERATOR_TOKEN"): string {
  const value = (env as Record<string, unknown>)[name];
  if (typeof value === "string" && value !== "") return value;
  throw new GatewayError("unavailable", `This gateway has no ${name}. Run \`npm run deploy\` to set it.`);
}

/** The encryption key, then those that it replaced. */
export function knownKeys(env: Env): string[] {
  return [requireSecret(env, "ENCRYPTION_KEY"), ...(env.RETIRED_KEYS?.split("\n") ?? [])].filter((key) => key !== "");
}

function markOf(encryptionKey: string, unmarked: string): string {
  return createHmac("sha256", encryptionKey).update(`key mark:${unmarked}`).digest("hex").slice(0, MARK_DIGITS);
}
