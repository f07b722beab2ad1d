import * as z from "zod";
import { runsOnGateway } from "../../../shared/core/policy/device-policy.ts";
import { digestOfWhatRuns } from "../../../shared/protocol/approval.ts";
import type { DevicePolicy, PolicyStanding } from "../../../shared/protocol/device-link.ts";
import { messageOf } from "../../../shared/protocol/errors.ts";
import {
  type PublicationRef,
  publicationOf,
  type StoredHook,
  StoredHookSchema,
} from "../../../shared/protocol/hook.ts";
import { cached } from "../../../shared/util/cached.ts";
import { clip } from "../../../shared/util/text.ts";
import type { Enforcement } from "../gateway-link/types.ts";
import { type Publications, UNSIGNED_COMMAND } from "../published/publications.ts";
import { StateFile } from "./state-file.ts";

const RETRY_MS = 15_000;
const MAX_FAULT_CHARS = 500;

const LastGoodSchema = z.object({
  /** The last version of the policy that was in force with all of its folders. */
  version: z.int().optional(),
  hooks: z.array(StoredHookSchema),
});

interface Parts {
  path: string;
  publications: Publications;
  /** Gets the policy to enforce. */
  enforce(policy: DevicePolicy): void;
  /** When `standing` has changed and the gateway has not asked. */
  report(): void;
  warn(message: string): void;
}

/**
 * Switches each policy folder to a new version only once all of that is checked and on the disk. Until then, and for
 * good if it is refused, the folder keeps its last good hooks, while the rest of the policy is the latest.
 */
export class FolderSwitch implements Enforcement {
  readonly #parts: Parts;
  readonly #lastGood: StateFile<z.infer<typeof LastGoodSchema>>;
  #sent: DevicePolicy | undefined;
  #standing: PolicyStanding;
  #following: Promise<void> = Promise.resolve();
  #retry: NodeJS.Timeout | undefined;

  constructor(parts: Parts) {
    this.#parts = parts;
    this.#lastGood = new StateFile(parts.path, LastGoodSchema, { hooks: [] });
    this.#standing = { policyVersion: this.#lastGood.value.version };
  }

  get standing(): PolicyStanding {
    return this.#standing;
  }

  get settled(): Promise<void> {
    return this.#following;
  }

  /** Enforces at once all of it that is ready. The same policy again only retries what was refused. */
  follow(sent: DevicePolicy): void {
    if (sent === this.#sent && !this.#standing.policyFault) return;
    clearTimeout(this.#retry);
    this.#sent = sent;
    this.#following = this.#follow(sent);
  }

  close(): void {
    this.#sent = undefined;
    clearTimeout(this.#retry);
  }

  async #follow(sent: DevicePolicy): Promise<void> {
    const { publications, warn, report } = this.#parts;
    const waiting = this.#enforce(sent);
    try {
      publications.followLists(sent.publisherLists ?? []);
    } catch (error) {
      warn(`The list of publishers could not be saved. ${messageOf(error)}`);
    }
    if (waiting.length === 0) return;

    const fetched = await Promise.all(waiting.map((ref) => this.#fetch(ref)));
    if (sent !== this.#sent) return;
    const [refused] = this.#enforce(sent);
    if (refused) {
      const cause = fetched[waiting.findIndex(({ name }) => name === refused.name)] ?? UNSIGNED_COMMAND;
      const refusal = clip(
        `Version ${sent.version} of the policy folder "${refused.name}" was refused. ${cause}`,
        MAX_FAULT_CHARS,
      );
      if (refusal !== this.#standing.policyFault) warn(refusal);
      this.#standing = { ...this.#standing, policyFault: refusal };
      this.#retry = setTimeout(() => this.follow(sent), RETRY_MS * (1 + Math.random())).unref();
    }
    report();
  }

  /** Resolves to why the version cannot be had. */
  async #fetch(ref: PublicationRef): Promise<string | undefined> {
    const { publications } = this.#parts;
    try {
      const cause = publications.use(ref) ? undefined : await publications.fetch(ref, { hasLatestLists: true }).ended;
      publications.use(ref);
      return cause;
    } catch (error) {
      return messageOf(error);
    }
  }

  /** Returns the versions that are not ready. */
  #enforce(sent: DevicePolicy): PublicationRef[] {
    const waiting = new Map<string, PublicationRef>();
    for (const hook of sent.hooks) {
      const ref = publicationOf(hook);
      if (ref && !waiting.has(ref.name) && !this.#isReady(hook, ref, sent)) waiting.set(ref.name, ref);
    }

    const before = this.#lastGood.value.hooks;
    const hooks = waiting.size === 0 ? sent.hooks : withLastGood(sent.hooks, before, new Set(waiting.keys()));
    if (waiting.size === 0) this.#standing = { policyVersion: sent.version };
    const version = this.#standing.policyVersion;

    const good = hooks.filter((hook) => folderOf(hook) !== undefined && !waiting.has(folderOf(hook) ?? ""));
    const kept = before.filter((hook) => waiting.has(folderOf(hook) ?? ""));
    if (good.length + before.length > 0) this.#lastGood.update({ version, hooks: [...good, ...kept] });
    this.#parts.enforce(waiting.size === 0 ? sent : { ...sent, hooks, version: version ?? sent.version });
    return [...waiting.values()];
  }

  #isReady(hook: StoredHook, ref: PublicationRef, sent: DevicePolicy): boolean {
    // This machine is not told what another one's hook runs.
    if ((hook.device ?? sent.device) !== sent.device) return true;
    try {
      const commands = this.#parts.publications.use(ref)?.publication.commands;
      return commands !== undefined && (runsOnGateway(hook, sent) || commands.includes(digestOfWhatRuns(hook)));
    } catch {
      // The fetch that follows meets the same fault, and reports it.
      return false;
    }
  }
}

/** A folder that never had a good version keeps the hooks that were sent, each of which waits for it or fails. */
function withLastGood(sent: StoredHook[], lastGood: StoredHook[], folders: Set<string>): StoredHook[] {
  const sentById = new Map(sent.map((hook) => [hook.id, hook]));
  const earlier = new Map<string | undefined, StoredHook[]>();
  for (const hook of lastGood) {
    const folder = folderOf(hook);
    // An admin can still switch one off.
    const { enabled } = sentById.get(hook.id) ?? hook;
    if (folder && folders.has(folder)) cached(earlier, folder, () => []).push({ ...hook, enabled });
  }
  return sent.flatMap((hook) => earlier.get(folderOf(hook))?.splice(0) ?? hook);
}

function folderOf({ origin }: StoredHook): string | undefined {
  return origin.kind === "import" && origin.folder ? origin.source : undefined;
}
