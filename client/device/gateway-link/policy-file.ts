import { createHash } from "node:crypto";
import { type DevicePolicy, DevicePolicySchema } from "../../../shared/protocol/device-link.ts";
import { tryParseJson } from "../../../shared/util/text.ts";
import { readFileIfPresent, writePrivateFile } from "../../base/files.ts";
import type { HeldPolicy } from "./types.ts";

/** A line with a checksum, then the policy. Damage that leaves valid JSON would otherwise change a guard unseen. */
export function writePolicyFile(path: string, policy: DevicePolicy): void {
  const text = JSON.stringify(policy);
  writePrivateFile(path, `${checksumOf(text)}\n${text}\n`);
}

export function readPolicyFile(path: string): HeldPolicy {
  let saved: string | undefined;
  try {
    saved = readFileIfPresent(path);
  } catch {
    return { kind: "corrupt" };
  }
  if (saved === undefined) return { kind: "missing" };

  const [checksum, text = ""] = saved.split("\n");
  const policy = checksum === checksumOf(text) ? DevicePolicySchema.safeParse(tryParseJson(text)).data : undefined;
  return policy ? { kind: "held", policy } : { kind: "corrupt" };
}

function checksumOf(text: string): string {
  return createHash("sha256").update(text).digest("hex");
}
