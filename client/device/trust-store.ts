import { readdirSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod";
import { DigestSchema } from "../../shared/protocol/device.ts";
import { tryParseJson } from "../../shared/util/text.ts";
import { stampOf, watchFolder } from "../base/file-watch.ts";
import { readFileIfPresent, writePrivateFile } from "../base/files.ts";
import { homePath } from "../base/profile.ts";

const ApprovalSchema = z.object({
  approvedAt: z.string(),
  /** None for an approval that was given by digest alone. */
  name: z.string().optional(),
  pluginRoot: z.string().optional(),
  /** Values for a plugin's options. They may be secrets, and never leave this machine. */
  options: z.record(z.string(), z.string()).optional(),
});
export type Approval = z.infer<typeof ApprovalSchema>;

/**
 * The definitions that this machine's owner approved, as one file for each digest. It is read for every call,
 * so an approval or its withdrawal holds at once, and two commands that write at the same time lose nothing.
 */
export class TrustStore {
  constructor(readonly directory: string = homePath("trust")) {}

  find(digest: string): Approval | undefined {
    const text = readFileIfPresent(this.#pathOf(digest));
    // A damaged file approves nothing, and approving again replaces it.
    return text === undefined ? undefined : ApprovalSchema.safeParse(tryParseJson(text)).data;
  }

  digests(): string[] {
    if (!statSync(this.directory, { throwIfNoEntry: false })) return [];
    const names = readdirSync(this.directory).map((file) => file.replace(/\.json$/, ""));
    return names.filter((name) => DigestSchema.safeParse(name).success && this.find(name)).sort();
  }

  approve(digest: string, details: Omit<Approval, "approvedAt">): void {
    const approval: Approval = { ...details, approvedAt: new Date().toISOString() };
    writePrivateFile(this.#pathOf(digest), `${JSON.stringify(approval, null, 2)}\n`);
  }

  withdraw(digest: string): void {
    rmSync(this.#pathOf(digest), { force: true });
  }

  /** Calls back as soon as the approvals change, since the gateway picks each hook's version by them. */
  watch(changed: () => void): () => void {
    const stampAll = (): string =>
      this.digests()
        .map((digest) => stampOf(this.#pathOf(digest)))
        .join();
    let known = stampAll();
    return watchFolder(this.directory, () => {
      const before = known;
      known = stampAll();
      if (known !== before) changed();
    });
  }

  #pathOf(digest: string): string {
    return join(this.directory, `${DigestSchema.parse(digest)}.json`);
  }
}
