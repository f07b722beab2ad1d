import { runsTheSame } from "../../../protocol/approval.ts";
import type { ApprovalRequest } from "../../../protocol/device.ts";
import { digestOf } from "../../../protocol/device-digest.ts";
import { MAX_REPORTED_APPROVALS } from "../../../protocol/device-frames.ts";
import type { HookDefinition } from "../../../protocol/hook.ts";

/** By hook, its earlier definitions that have one of these digests, newest first. */
export type FindVersions = (hookIds: string[], digests: string[]) => Promise<Map<string, HookDefinition[]>>;

/** Where the choices outlast a restart. */
export interface KeyValues {
  get<Value>(key: string): Value | undefined;
  put(key: string, value: object): void;
}

/** The approved version of one hook. It holds while the hook and the approvals stay as they were. */
interface Choice {
  basis: string;
  definition: HookDefinition | undefined;
}

/**
 * What a device says that its owner approved, and so which version of each hook to send it. This only picks: the device
 * checks every call against its own approvals.
 */
export class Approvals {
  #known: { approved: Set<string>; withdrawn: Set<string>; stamp: string } | undefined;

  constructor(
    private readonly kv: KeyValues,
    private readonly findVersions: FindVersions,
    /** Keeps one client's keys in storage apart from another's. */
    private readonly prefix = "",
  ) {}

  report(digests: string[]): void {
    const { approved, withdrawn } = this.#current;
    const now = new Set(digests);
    const gone = [...withdrawn, ...approved].filter((digest) => !now.has(digest));
    this.kv.put(`${this.prefix}approvals`, digests);
    this.kv.put(`${this.prefix}withdrawn`, gone.slice(-MAX_REPORTED_APPROVALS));
    this.#known = undefined;
  }

  forget(): void {
    this.#known = undefined;
  }

  /** `latest` itself, or the version that runs in its place. */
  async versionOf(hookId: string, latest: HookDefinition): Promise<HookDefinition | undefined> {
    return (await this.versionsOf([{ hookId, definition: latest, digest: digestOf(latest) }]))[0];
  }

  /** The same for many hooks. The history is asked about all of them together, once for each edit or approval. */
  async versionsOf(hooks: ApprovalRequest[]): Promise<(HookDefinition | undefined)[]> {
    const { approved, withdrawn, stamp } = this.#current;
    if (approved.size === 0) return hooks.map(() => undefined);

    const cases = hooks.map((hook) => {
      const [key, basis] = [`${this.prefix}version:${hook.hookId}`, `${hook.digest} ${stamp}`];
      return { hook, key, basis, last: this.kv.get<Choice>(key) };
    });
    const unknown = cases.flatMap(({ hook, basis, last }) =>
      last?.basis === basis || approved.has(hook.digest) ? [] : hook.hookId,
    );
    const history = unknown.length > 0 ? await this.findVersions(unknown, [...approved, ...withdrawn]) : undefined;

    return cases.map(({ hook: { hookId, digest, definition: latest }, key, basis, last }) => {
      if (last?.basis === basis) return approved.has(digest) ? latest : last.definition;

      // The last choice outlives the tenant's history, which keeps only so many versions.
      const earlier = [...(history?.get(hookId) ?? []), ...(last?.definition ? [last.definition] : [])];
      const definition = choose([latest, ...earlier], approved, withdrawn);
      this.kv.put(key, { basis, definition });
      return definition;
    });
  }

  get #current(): { approved: Set<string>; withdrawn: Set<string>; stamp: string } {
    if (!this.#known) {
      const [approved = [], withdrawn = []] = ["approvals", "withdrawn"].map((key) =>
        this.kv.get<string[]>(this.prefix + key),
      );
      this.#known = { approved: new Set(approved), withdrawn: new Set(withdrawn), stamp: digestOf(approved) };
    }
    return this.#known;
  }
}

/**
 * The newest version that the owner has decided on, and by choice one that runs the same as the first. An owner who
 * withdrew it wants the hook stopped, and not an older version in its place.
 */
function choose(versions: HookDefinition[], approved: Set<string>, withdrawn: Set<string>): HookDefinition | undefined {
  const [latest] = versions as [HookDefinition];
  const decided = versions.filter((version) => approved.has(digestOf(version)) || withdrawn.has(digestOf(version)));
  const version = decided.find((each) => runsTheSame(each, latest)) ?? decided[0];
  return version && approved.has(digestOf(version)) ? version : undefined;
}
