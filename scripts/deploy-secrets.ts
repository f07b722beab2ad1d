import { createHash } from "node:crypto";
import { readFileIfPresent, writePrivateFile } from "../client/base/files.ts";
import { homePath } from "../client/base/profile.ts";
import { type GatewaySecrets, newSecret } from "../client/serve/secrets.ts";

/**
 * A deploy that lacks one of the gateway's encryption keys would lock tenants out. Cloudflare never shows a secret's
 * value, but it lists the names, so each key has one more secret, named after its digest.
 */
const MARK_PREFIX = "ENCRYPTION_KEY_ID_";
const MIN_SECRET_CHARS = 32;

/** Makes the secrets of a first deploy, or finds those of an earlier one. */
export function findSecrets(deployedNames: string[]): GatewaySecrets {
  const ids = deployedNames
    .filter((name) => name.startsWith(MARK_PREFIX))
    .map((name) => name.slice(MARK_PREFIX.length));
  const hasEveryKey = (secrets: Partial<GatewaySecrets>): boolean =>
    ids.every((id) => keysIn(secrets).some((key) => keyId(key) === id));
  const files: Partial<GatewaySecrets>[] = ids.map((id) => JSON.parse(readFileIfPresent(fileOf(id)) ?? "{}"));
  const saved = files.find(hasEveryKey) ?? {};
  const isFirst = !deployedNames.includes("ENCRYPTION_KEY");

  const settle = (variable: string, savedValue: string | undefined): string => {
    const value = process.env[variable] || savedValue || (isFirst ? newSecret() : undefined);
    if (value === undefined) {
      const restore = ids.length > 0 ? `, or restore their latest file in ${homePath("deployments")}` : "";
      throw new Error(`This account has a gateway whose secrets are not saved here. Set ${variable}${restore}.`);
    }
    if (value.length < MIN_SECRET_CHARS) throw new Error(`${variable} needs at least ${MIN_SECRET_CHARS} characters.`);
    return value;
  };

  const encryptionKey = settle("HOOKYARD_ENCRYPTION_KEY", saved.encryptionKey);
  const retiredKeys = process.env.HOOKYARD_RETIRED_KEYS?.match(/[^\r\n]+/g) ?? saved.retiredKeys ?? [];
  if (!hasEveryKey({ encryptionKey, retiredKeys }) || retiredKeys.includes(encryptionKey)) {
    const retired = ids.length > 1 ? ", or HOOKYARD_RETIRED_KEYS lacks an earlier one" : "";
    throw new Error(
      `The encryption key is not the one that this gateway's data is encrypted with${retired}. Nothing changed.`,
    );
  }
  return { encryptionKey, retiredKeys, operatorToken: settle("HOOKYARD_OPERATOR_TOKEN", saved.operatorToken) };
}

/**
 * The secrets of the two deploys that replace the key. Workers are deployed one by one, so all learn to read the new
 * key before any writes with it.
 */
export function rotationSteps(secrets: GatewaySecrets): [GatewaySecrets, GatewaySecrets] {
  const newKey = newSecret();
  return [
    { ...secrets, retiredKeys: [newKey, ...secrets.retiredKeys] },
    { ...secrets, encryptionKey: newKey, retiredKeys: keysIn(secrets) },
  ];
}

/** Call it before any of them is uploaded. Returns the file. */
export function saveSecrets(secrets: GatewaySecrets): string {
  const file = fileOf(keyId(secrets.encryptionKey));
  writePrivateFile(file, `${JSON.stringify(secrets, null, 2)}\n`);
  return file;
}

/** The secrets whose names tell which keys are deployed. */
export function keyMarks(secrets: GatewaySecrets): Record<string, string> {
  return Object.fromEntries(keysIn(secrets).map((key) => [MARK_PREFIX + keyId(key), "1"]));
}

function keysIn({ encryptionKey, retiredKeys = [] }: Partial<GatewaySecrets>): string[] {
  return encryptionKey ? [encryptionKey, ...retiredKeys] : [];
}

function keyId(key: string): string {
  return createHash("sha256").update(key).digest("hex").slice(0, 16).toUpperCase();
}

function fileOf(id: string): string {
  return homePath("deployments", `${id}.json`);
}
