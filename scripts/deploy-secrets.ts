import { createHash } from "node:crypto";
import { readFileIfPresent, writePrivateFile } from "../client/base/files.ts";
import { homePath } from "../client/base/profile.ts";
import { type GatewaySecrets, newSecret } from "../client/serve/secrets.ts";

/**
 * Another encryption key would make every tenant's data unreadable. Cloudflare never shows a secret's value, but it
 * lists the names, so one more secret is named after a digest of the key.
 */
const MARK_PREFIX = "ENCRYPTION_KEY_ID_";
const MIN_SECRET_CHARS = 32;

export interface DeploySecrets extends GatewaySecrets {
  /** The name of the secret that tells which key is deployed. */
  mark: string;
  file: string;
}

/** Makes the secrets of a first deploy or finds those of an earlier one, and saves them before any is uploaded. */
export function settleSecrets(deployedNames: string[]): DeploySecrets {
  const deployedId = deployedNames.find((name) => name.startsWith(MARK_PREFIX))?.slice(MARK_PREFIX.length);
  const saved: Partial<GatewaySecrets> = deployedId ? JSON.parse(readFileIfPresent(fileOf(deployedId)) ?? "{}") : {};
  const isFirst = !deployedNames.includes("ENCRYPTION_KEY");

  const settle = (variable: string, savedValue: string | undefined): string => {
    const value = process.env[variable] || savedValue || (isFirst ? newSecret() : undefined);
    if (value === undefined) {
      const restore = deployedId ? `, or restore ${fileOf(deployedId)}` : "";
      throw new Error(`This account has a gateway whose secrets are not saved here. Set ${variable}${restore}.`);
    }
    if (value.length < MIN_SECRET_CHARS) throw new Error(`${variable} needs at least ${MIN_SECRET_CHARS} characters.`);
    return value;
  };

  const encryptionKey = settle("HOOKYARD_ENCRYPTION_KEY", saved.encryptionKey);
  const id = createHash("sha256").update(encryptionKey).digest("hex").slice(0, 16).toUpperCase();
  if (deployedId && id !== deployedId) {
    throw new Error("The encryption key is not the one that this gateway's data is encrypted with. Nothing changed.");
  }

  const secrets = { encryptionKey, operatorToken: settle("HOOKYARD_OPERATOR_TOKEN", saved.operatorToken) };
  writePrivateFile(fileOf(id), `${JSON.stringify(secrets, null, 2)}\n`);
  return { ...secrets, mark: MARK_PREFIX + id, file: fileOf(id) };
}

function fileOf(keyId: string): string {
  return homePath("deployments", `${keyId}.json`);
}
