import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { TestContext } from "vitest";
import { writePrivateFile } from "../../client/base/files.ts";
import { newPublisherKey, readPublisherKey } from "../../client/base/publisher-key.ts";
import { fingerprintOf, publicKeyOf } from "../../shared/protocol/publisher.ts";
import { type InstalledOptions, prepareInstalled } from "./installed-device.ts";
import { scratchDir } from "./scratch.ts";
import type { TestTenant } from "./tenant.ts";
import { until } from "./wait.ts";

export const GUARD = { name: "guard", type: "command", command: 'sh "${CLAUDE_PLUGIN_ROOT}/guard.sh"' };

export const hooksFile = (...hooks: object[]) => ({ hooks: { PreToolUse: [{ hooks }] } });
/** A script that denies every call, with these words. */
export const denying = (words: string) => `echo '${words}' >&2; exit 2\n`;

/** A plugin called "team", whose one hook denies every call with these words. */
export function policyFolder(words = "first", files = {}) {
  const dir = scratchDir({
    ".claude-plugin/plugin.json": { name: "team" },
    "hooks/hooks.json": hooksFile(GUARD),
    "guard.sh": denying(words),
    ...files,
  });
  return {
    dir,
    read: (path: string) => readFileSync(join(dir, path), "utf8"),
    write: (path: string, content: string | Buffer | object) =>
      writeFileSync(
        join(dir, path),
        typeof content === "string" || Buffer.isBuffer(content) ? content : JSON.stringify(content),
      ),
  };
}

/** An admin with a publisher's key of their own. */
export function publisherOf(tenant: TestTenant) {
  const text = newPublisherKey();
  const key = readPublisherKey(text, "test");
  const home = scratchDir({ ".hookyard/publisher-key": text });
  const cli = (...args: string[]) => tenant.cli(args, { home });
  /** Returns what `--json` printed, and throws if the command fails. */
  const run = async (...args: string[]) => {
    const { code, stdout, stderr } = await cli(...args, "--json");
    if (code !== 0) throw new Error(stderr + stdout);
    return JSON.parse(stdout);
  };
  return { key, home, fingerprint: fingerprintOf(publicKeyOf(key)), cli, run };
}

/** A running device that trusts a publisher, as `join` leaves it. It stops when the test ends. */
export async function trustingDevice(
  { onTestFinished }: Pick<TestContext, "onTestFinished">,
  tenant: TestTenant,
  { fingerprint }: { fingerprint: string },
  options?: InstalledOptions,
) {
  const device = await prepareInstalled(tenant, options);
  const path = join(device.home, ".hookyard", "published", tenant.id, "publishers.json");
  writePrivateFile(path, JSON.stringify({ sequence: 0, fingerprints: [fingerprint] }));
  onTestFinished(() => device.stop());
  await device.start();
  await device.linkIs("connected");
  const says = async () => (await device.send("PreToolUse")).text;
  /** Waits, since a write does so for 2 s at most. */
  const comesToSay = (words: string) => until(async () => (await says()).includes(words), `a denial with "${words}"`);
  return Object.assign(device, { says, comesToSay });
}
