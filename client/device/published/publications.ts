import * as z from "zod";
import { digestOfWhatRuns } from "../../../shared/protocol/approval.ts";
import { digestOf } from "../../../shared/protocol/device-digest.ts";
import { messageOf } from "../../../shared/protocol/errors.ts";
import type { HookDefinition, PublicationRef } from "../../../shared/protocol/hook.ts";
import { type Failure, failed } from "../../../shared/protocol/outcome.ts";
import { type Publication, piecesIn } from "../../../shared/protocol/publication.ts";
import {
  fingerprintOf,
  followLists,
  type PublisherList,
  PublisherListSchema,
  signerOf,
} from "../../../shared/protocol/publisher.ts";
import { cached } from "../../../shared/util/cached.ts";
import { byDeadline } from "../../../shared/util/deadline.ts";
import type { Api } from "../../base/api.ts";
import { downloadPieces, downloadPublication } from "../../base/pieces.ts";
import { saveTrustedPublishers, trustedPublishers } from "../../base/trusted-publishers.ts";
import type { FoundHook } from "../local-hook.ts";
import { pluginData } from "../surroundings.ts";
import { FolderStore, type HeldVersion } from "./folder-store.ts";
import { intactUnder } from "./tree.ts";

/** How long into a download a call still waits for it, if the version before has its command too. */
const PATIENCE_MS = 2000;
/** After a failure, calls do not try again for this long. */
const REST_MS = 5000;

export const UNSIGNED_COMMAND = "It has a command that its publisher did not sign.";
const TRUSTS_NOBODY =
  'This machine trusts no publisher. Run "hookyard join" with an invite, or "hookyard publishers trust FINGERPRINT".';

interface Download {
  startedAtMs: number;
  /** Resolves to why the version was refused, or to nothing if it is ready. */
  ended: Promise<string | undefined>;
  failedAtMs?: number;
}

/** Decides which published versions may run on this machine, and fetches them. It believes nothing that is unsigned. */
export class Publications {
  readonly #stores = new Map<string, FolderStore>();
  readonly #downloads = new Map<string, Download>();

  constructor(
    private readonly tenantId: string,
    private readonly api: Api,
  ) {}

  /** The version, if it is on the disk and may still run. It is then the one in use. */
  use({ name, digest }: PublicationRef): HeldVersion | undefined {
    const store = this.#storeOf(name);
    const [version, state] = [store.find(digest), store.state];
    // What a publisher signed goes on running after their withdrawal, or the machine would lose its guard.
    if (!version || digest === state.inUse) return version;
    const { publication } = version;
    if (this.#obstacleTo(publication, fingerprintOf(publication.signature.publicKey))) return undefined;
    store.noteUse(version, state);
    return version;
  }

  followLists(lists: readonly PublisherList[]): void {
    const before = trustedPublishers(this.tenantId);
    const after = followLists(before, lists, this.tenantId);
    if (after !== before) saveTrustedPublishers(this.tenantId, after);
  }

  /**
   * The caller has just brought the lists of publishers up to date. Resolves to why the version cannot be had, or to
   * nothing once `use` has it.
   */
  async obtain(ref: PublicationRef): Promise<string | undefined> {
    return this.use(ref) ? undefined : this.#start(ref, { hasLatestLists: true }).ended;
  }

  /** A gateway may name a version before this machine has it. The last good one stands in, where it has the command. */
  async hookFor(definition: HookDefinition, ref: PublicationRef, timeoutMs = Infinity): Promise<FoundHook> {
    const command = digestOfWhatRuns(definition);
    const store = this.#storeOf(ref.name);
    const signing = (version?: HeldVersion): HeldVersion | undefined =>
      version?.publication.commands.includes(command) ? version : undefined;

    let version = this.use(ref);
    let cause: unknown;
    if (!version) {
      const lastGood = signing(store.inUse);
      const { startedAtMs, ended } = this.#restingAfter(ref) ?? this.#start(ref, { hasLatestLists: false });
      cause = await (lastGood ? byDeadline(ended, startedAtMs + Math.min(PATIENCE_MS, timeoutMs / 2)) : ended);
      version = this.use(ref) ?? lastGood;
    }

    const hook = { id: digestOf(definition), definition, isPublished: true };
    const root = signing(version)?.root;
    if (root) return { hook: { ...hook, pluginRoot: root, pluginData: pluginData(store.path) } };
    return { hook, refusal: refusalOf(definition, ref, typeof cause === "string" ? cause : UNSIGNED_COMMAND) };
  }

  /** A download that has just failed. */
  #restingAfter(ref: PublicationRef): Download | undefined {
    const download = this.#downloads.get(keyOf(ref));
    return Date.now() - (download?.failedAtMs ?? 0) < REST_MS ? download : undefined;
  }

  /** Starts a download, or joins the one that is under way. */
  #start(ref: PublicationRef, { hasLatestLists }: { hasLatestLists: boolean }): Download {
    const known = this.#downloads.get(keyOf(ref));
    if (known && known.failedAtMs === undefined) return known;
    if (trustedPublishers(this.tenantId).fingerprints.length === 0) {
      return { startedAtMs: Date.now(), ended: Promise.resolve(TRUSTS_NOBODY) };
    }

    const download: Download = {
      startedAtMs: Date.now(),
      ended: this.#download(ref, hasLatestLists).then(
        () => void this.#downloads.delete(keyOf(ref)),
        (error) => {
          download.failedAtMs = Date.now();
          return messageOf(error);
        },
      ),
    };
    this.#downloads.set(keyOf(ref), download);
    return download;
  }

  async #download({ name, digest }: PublicationRef, hasLatestLists: boolean): Promise<void> {
    const [publication, answer] = await Promise.all([
      downloadPublication(this.api, digest),
      hasLatestLists ? undefined : this.api.get("/v1/publishers"),
    ]);
    if (answer) this.followLists(z.array(PublisherListSchema).parse(answer.lists));
    const signer = publication.name === name ? signerOf(publication, this.tenantId) : undefined;
    const obstacle = signer ? this.#obstacleTo(publication, signer) : "Its signature does not fit.";
    if (obstacle) throw new Error(obstacle);

    const store = this.#storeOf(name);
    const { files } = publication;
    const before = store.inUse;
    const known = new Set(before?.publication.files.map(digestOf));
    const unchanged = files.filter((file) => known.has(digestOf(file)));
    const intact = await intactUnder(before?.root ?? "", unchanged);
    const pieces = await downloadPieces(this.api, piecesIn({ files: files.filter(({ path }) => !intact.has(path)) }));
    await store.add(digest, publication, { files, pieces, intact });
  }

  #obstacleTo({ name, sequence }: Publication, signer: string): string | undefined {
    if (!trustedPublishers(this.tenantId).fingerprints.includes(signer)) {
      return `It is signed by ${signer}, a publisher whom this machine does not trust.`;
    }
    return sequence < this.#storeOf(name).state.oldest ? "It is an old version, which has been replaced." : undefined;
  }

  #storeOf(name: string): FolderStore {
    return cached(this.#stores, name, () => new FolderStore(this.tenantId, name));
  }
}

function keyOf({ name, digest }: PublicationRef): string {
  return `${name} ${digest}`;
}

function refusalOf(hook: HookDefinition, folder: PublicationRef, cause: string): Failure {
  const message = `The hook "${hook.name}" did not run, since this machine has not taken the policy folder "${folder.name}". ${cause}`;
  return { ...failed("not_trusted", message), notice: message };
}
