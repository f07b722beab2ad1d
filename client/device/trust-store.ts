import { rmSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod";
import { DigestSchema } from "../../shared/protocol/device.ts";
import { tryParseJson } from "../../shared/util/text.ts";
import { stampOf, watchFolder } from "../base/file-watch.ts";
import { namesIn, readFileIfPresent, writePrivateFile } from "../base/files.ts";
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
 * The definitions that this machine's owner approved for one tenant, as one file for each digest. It is read for every
 * call, so an approval or its withdrawal holds at once, and two commands that write at the same time lose nothing.
 */
export class TrustStore {
  /** The tenant's own, then the one for approvals that were given with no tenant in view, and so hold for all. */
  readonly #folders: [string, ...string[]];

  constructor(tenantId?: string) {
    this.#folders = tenantId ? [homePath("trust", tenantId), homePath("trust")] : [homePath("trust")];
  }

  find(digest: string): Approval | undefined {
    for (const path of this.#pathsOf(digest)) {
      const text = readFileIfPresent(path);
      // A damaged file approves nothing, and approving again replaces it.
      if (text !== undefined) return ApprovalSchema.safeParse(tryParseJson(text)).data;
    }
    return undefined;
  }

  digests(): string[] {
    const files = this.#folders.flatMap(namesIn);
    const names = new Set(files.map((file) => file.replace(/\.json$/, "")));
    return [...names].filter((name) => DigestSchema.safeParse(name).success && this.find(name)).sort();
  }

  approve(digest: string, details: Omit<Approval, "approvedAt">): void {
    const approval: Approval = { ...details, approvedAt: new Date().toISOString() };
    writePrivateFile(pathIn(this.#folders[0], digest), `${JSON.stringify(approval, null, 2)}\n`);
  }

  withdraw(digest: string): void {
    for (const path of this.#pathsOf(digest)) rmSync(path, { force: true });
  }

  /** Calls back as soon as the approvals change, since each hook's version is picked by them. */
  watch(changed: () => void): () => void {
    const stampAll = (): string =>
      this.digests()
        .flatMap((digest) => this.#pathsOf(digest).map(stampOf))
        .join();
    let known = stampAll();
    const compare = (): void => {
      const before = known;
      known = stampAll();
      if (known !== before) changed();
    };

    const stops = this.#folders.map((folder) => watchFolder(folder, compare));
    return () => {
      for (const stop of stops) stop();
    };
  }

  #pathsOf(digest: string): string[] {
    return this.#folders.map((folder) => pathIn(folder, digest));
  }
}

function pathIn(folder: string, digest: string): string {
  return join(folder, `${DigestSchema.parse(digest)}.json`);
}
