import type { Chunk } from "../../../shared/platform/traces/chunk.ts";
import { logFailure } from "../../../shared/util/log.ts";

/**
 * The text by which a trace's head shows a failure or a block, so that no head has to be parsed. An event's own text
 * cannot match, since its quotes are escaped.
 */
const MARKS = { failures: '"outcome":"failed"', blocks: '"verdict":"block"' };
export type Mark = keyof typeof MARKS;

/** Has the tenant's alert rules checked once failures or blocks are stored, whichever judge they came from. */
export class RuleTrigger {
  /** When the next check of the rules is due. It will see all that is stored by then, so no other is asked for. */
  readonly #checkAtMs: Record<Mark, number> = { failures: 0, blocks: 0 };
  readonly #asking = new Set<Mark>();

  constructor(private readonly askForCheck: (mark: Mark) => Promise<number>) {}

  notice(chunks: readonly Chunk[]): void {
    for (const mark of Object.keys(MARKS) as Mark[]) {
      if (this.#asking.has(mark) || Date.now() < this.#checkAtMs[mark]) continue;
      if (chunks.some(({ heads }) => heads.includes(MARKS[mark]))) void this.#ask(mark);
    }
  }

  async #ask(mark: Mark): Promise<void> {
    this.#asking.add(mark);
    try {
      this.#checkAtMs[mark] = await this.askForCheck(mark);
    } catch (error) {
      logFailure("alert.rules_not_checked", {}, error);
    }
    this.#asking.delete(mark);
  }
}
