import { createPrivateKey, generateKeyPairSync, type KeyObject } from "node:crypto";
import { linkSync, rmSync } from "node:fs";
import { fingerprintOf, publicKeyOf } from "../../shared/protocol/publisher.ts";
import { hasCode, readFileIfPresent, writePrivateFile } from "./files.ts";
import { homePath } from "./profile.ts";

const PREFIX = "hypub_";

function publisherKeyPath(): string {
  return homePath("publisher-key");
}

/** `HOOKYARD_PUBLISHER_KEY`, else this machine's own key, which is made on first use. */
export function publisherKey(): KeyObject {
  const given = process.env.HOOKYARD_PUBLISHER_KEY?.trim();
  if (given) return readPublisherKey(given, "HOOKYARD_PUBLISHER_KEY");
  const path = publisherKeyPath();
  return readPublisherKey(readFileIfPresent(path) ?? saveFirstKey(path), path);
}

/** What an invite carries, so that the machine which joins can tell this publisher's signature. */
export function publisherFingerprint(key: KeyObject = publisherKey()): string {
  return fingerprintOf(publicKeyOf(key));
}

/** On one line, since CI systems mask and pass on a secret of several lines badly. */
export function newPublisherKey(): string {
  const { privateKey } = generateKeyPairSync("ed25519");
  return PREFIX + privateKey.export({ format: "der", type: "pkcs8" }).toString("base64url");
}

export function readPublisherKey(text: string, where: string): KeyObject {
  try {
    const der = Buffer.from(text.trim().slice(PREFIX.length), "base64url");
    return createPrivateKey({ key: der, format: "der", type: "pkcs8" });
  } catch {
    throw new Error(`${where} does not hold a publisher's key, which is one line that starts with ${PREFIX}.`);
  }
}

/** Of two commands that start at once, both get the key of the first. */
function saveFirstKey(path: string): string {
  const draft = `${path}.${process.pid}.new`;
  writePrivateFile(draft, `${newPublisherKey()}\n`);
  try {
    linkSync(draft, path);
  } catch (error) {
    if (!hasCode(error, "EEXIST")) throw error;
  } finally {
    rmSync(draft);
  }
  return readFileIfPresent(path) ?? "";
}
