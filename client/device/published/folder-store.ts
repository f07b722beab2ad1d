import { existsSync, utimesSync } from "node:fs";
import { mkdir, mkdtemp, readdir, rename, rm, stat, writeFile } from "node:fs/promises";
import { join } from "node:path";
import * as z from "zod";
import { DigestSchema } from "../../../shared/protocol/device.ts";
import { digestOf } from "../../../shared/protocol/device-digest.ts";
import { type Publication, PublicationSchema } from "../../../shared/protocol/publication.ts";
import { logFailure } from "../../../shared/util/log.ts";
import { Lru } from "../../../shared/util/lru.ts";
import { tryParseJson } from "../../../shared/util/text.ts";
import { readFileIfPresent, writePrivateFile } from "../../base/files.ts";
import { publishedPath } from "../../base/trusted-publishers.ts";
import { type TreeContent, writeTree } from "./tree.ts";

/** A background command may still be using the files of a version that was replaced. */
const RETIRED_MS = 3_600_000;
const CACHED_VERSIONS = 4;

const StateSchema = z.object({
  /** No version with a lower sequence runs again. */
  oldest: z.int(),
  inUse: DigestSchema.optional(),
});
type State = z.infer<typeof StateSchema>;

/** A version whose signature and files this machine has checked. */
export interface HeldVersion {
  digest: string;
  /** Where its files are. */
  root: string;
  publication: Publication;
}

/**
 * The versions of one policy folder on this machine's disk. Each is a directory that appears whole, by a rename, so
 * every process of the machine can share them.
 */
export class FolderStore {
  readonly path: string;
  readonly #versions = new Lru<string, HeldVersion>(CACHED_VERSIONS);

  constructor(tenantId: string, name: string) {
    this.path = publishedPath(tenantId, digestOf(name).slice(0, 16));
  }

  get state(): State {
    const text = readFileIfPresent(join(this.path, "state.json")) ?? "";
    return StateSchema.safeParse(tryParseJson(text)).data ?? { oldest: 0 };
  }

  get inUse(): HeldVersion | undefined {
    const { inUse } = this.state;
    return inUse === undefined ? undefined : this.find(inUse);
  }

  find(digest: string): HeldVersion | undefined {
    const directory = this.#directoryOf(digest);
    const root = join(directory, "files");
    if (!existsSync(root)) return undefined;
    const known = this.#versions.get(digest);
    if (known) return known;

    const text = readFileIfPresent(join(directory, "publication.json")) ?? "";
    const { data: publication } = PublicationSchema.safeParse(tryParseJson(text));
    if (publication) this.#versions.set(digest, { digest, root, publication });
    return publication && { digest, root, publication };
  }

  async add(digest: string, publication: Publication, content: TreeContent): Promise<void> {
    await mkdir(this.path, { recursive: true, mode: 0o700 });
    await this.#removeRetired();
    const draft = await mkdtemp(join(this.path, "draft-"));
    try {
      await writeTree(join(draft, "files"), content, { flush: true });
      await writeFile(join(draft, "publication.json"), JSON.stringify(publication), { flush: true });
      if (this.find(digest)) return;
      await rm(this.#directoryOf(digest), { recursive: true, force: true });
      await rename(draft, this.#directoryOf(digest));
    } catch (error) {
      // Another process may have been quicker.
      if (!this.find(digest)) throw error;
    } finally {
      await rm(draft, { recursive: true, force: true });
    }
  }

  /** No verdict is lost over a full disk. */
  noteUse({ digest, publication }: HeldVersion, { oldest, inUse }: State): void {
    if (digest === inUse) return;
    const state: State = { oldest: Math.max(oldest, publication.oldest), inUse: digest };
    try {
      writePrivateFile(join(this.path, "state.json"), JSON.stringify(state));
      if (inUse && this.find(inUse)) utimesSync(this.#directoryOf(inUse), new Date(), new Date());
    } catch (error) {
      logFailure("device.state_not_saved", { path: this.path }, error);
    }
  }

  async #removeRetired(): Promise<void> {
    const { inUse } = this.state;
    for (const entry of await readdir(this.path, { withFileTypes: true })) {
      const path = join(this.path, entry.name);
      if (!entry.isDirectory() || (inUse && path === this.#directoryOf(inUse))) continue;
      const { mtimeMs } = await stat(path).catch(() => ({ mtimeMs: Date.now() }));
      if (Date.now() - mtimeMs > RETIRED_MS) await rm(path, { recursive: true, force: true });
    }
  }

  #directoryOf(digest: string): string {
    // The digest comes from a gateway.
    return join(this.path, DigestSchema.parse(digest));
  }
}
