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

const FIRST_RETRY_MS = 500;
const LONGEST_RETRY_MS = 30_000;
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

  /** Enforces at once all of it that is ready, and fetches the rest. */
  follow(sent: DevicePolicy): void {
    if (sent === this.#sent) return;
    clearTimeout(this.#retry);
    this.#sent = sent;
    const waiting = this.#waitingIn(sent);
    this.#enforce(sent, waiting);
    this.#following = this.#catchUp(sent, waiting, FIRST_RETRY_MS);
  }

  close(): void {
    this.#sent = undefined;
    clearTimeout(this.#retry);
  }

  async #catchUp(sent: DevicePolicy, waiting: PublicationRef[], retryMs: number): Promise<void> {
    const { publications, warn, report } = this.#parts;
    let [rest, cause] = [waiting, UNSIGNED_COMMAND];
    try {
      publications.followLists(sent.publisherLists ?? []);
      if (waiting.length === 0) return;
      const causes = await Promise.all(waiting.map((ref) => publications.obtain(ref)));
      if (sent !== this.#sent) return;
      rest = this.#waitingIn(sent);
      if (rest.length < waiting.length) this.#enforce(sent, rest);
      cause = causes[waiting.findIndex(({ name }) => name === rest[0]?.name)] ?? cause;
    } catch (error) {
      cause = messageOf(error);
      if (rest.length === 0) warn(`The policy could not be followed. ${cause}`);
    }
    if (sent !== this.#sent) return;

    const [refused] = rest;
    if (refused) {
      const retry = (): unknown => this.#catchUp(sent, rest, Math.min(2 * retryMs, LONGEST_RETRY_MS));
      this.#retry = setTimeout(retry, retryMs * (1 + Math.random())).unref();
      const fault = `The policy folder "${refused.name}" of version ${sent.version} is not in force. ${cause}`;
      const policyFault = clip(fault, MAX_FAULT_CHARS);
      if (policyFault === this.#standing.policyFault) return;
      this.#standing = { ...this.#standing, policyFault };
      warn(policyFault);
    }
    report();
  }

  /** The versions that are not ready, one for each folder. */
  #waitingIn(sent: DevicePolicy): PublicationRef[] {
    const waiting = new Map<string, PublicationRef>();
    for (const hook of sent.hooks) {
      const ref = publicationOf(hook);
      if (ref && !waiting.has(ref.name) && !this.#isReady(hook, ref, sent)) waiting.set(ref.name, ref);
    }
    return [...waiting.values()];
  }

  #enforce(sent: DevicePolicy, waiting: PublicationRef[]): void {
    const isWhole = waiting.length === 0;
    const isWaiting = (hook: StoredHook): boolean => waiting.some(({ name }) => name === folderOf(hook));
    const before = this.#lastGood.value.hooks;
    const kept = before.filter(isWaiting);
    const version = isWhole ? sent.version : this.#standing.policyVersion;
    this.#parts.enforce(
      isWhole ? sent : { ...sent, hooks: withLastGood(sent.hooks, kept), version: version ?? sent.version },
    );
    if (isWhole) this.#standing = { policyVersion: version };

    const good = sent.hooks.filter((hook) => folderOf(hook) !== undefined && !isWaiting(hook));
    if (good.length + before.length > 0) this.#lastGood.update({ version, hooks: [...good, ...kept] });
  }

  #isReady(hook: StoredHook, ref: PublicationRef, sent: DevicePolicy): boolean {
    // This machine is not told what another one's hook runs.
    if ((hook.device ?? sent.device) !== sent.device) return true;
    try {
      const commands = this.#parts.publications.use(ref)?.publication.commands;
      return commands !== undefined && (runsOnGateway(hook, sent) || commands.includes(digestOfWhatRuns(hook)));
    } catch {
      // The download that follows meets the same error, and reports it.
      return false;
    }
  }
}

/** A folder that never had a good version keeps the hooks that were sent, each of which waits for it or fails. */
function withLastGood(sent: StoredHook[], lastGood: StoredHook[]): StoredHook[] {
  const sentById = new Map(sent.map((hook) => [hook.id, hook]));
  const earlier = new Map<string | undefined, StoredHook[]>();
  for (const hook of lastGood) {
    // An admin can still switch one off.
    const { enabled } = sentById.get(hook.id) ?? hook;
    cached(earlier, folderOf(hook), () => []).push({ ...hook, enabled });
  }
  // A folder's last good hooks all go where its first new hook stood. `splice` leaves none for its other new hooks.
  return sent.flatMap((hook) => earlier.get(folderOf(hook))?.splice(0) ?? hook);
}

function folderOf({ origin }: StoredHook): string | undefined {
  return origin.kind === "import" && origin.folder ? origin.source : undefined;
}
