import type { ClaimLimits } from "../../protocol/session.ts";

interface Claim {
  id: string;
  holdMs: number;
  isRunning: boolean;
  /** Ends the wait or, once the claim runs, the run. */
  timer: ReturnType<typeof setTimeout>;
  answer(mayRun: boolean): void;
}

/**
 * Lets one event at a time try a `once` hook. The others wait and are not skipped: if that run blocks or fails, the
 * hook is kept, and must judge them too.
 */
export class OnceQueues {
  /** By hook. The first claim of each queue is the one that runs. */
  readonly #queues = new Map<string, Claim[]>();

  claim(hookId: string, id: string, { waitMs, holdMs }: ClaimLimits): Promise<boolean> {
    return new Promise((answer) => {
      // An event that can no longer wait runs the hook itself.
      const timer = setTimeout(() => {
        answer(true);
        this.settle(hookId, id, false);
      }, waitMs);
      this.#update(hookId, [...(this.#queues.get(hookId) ?? []), { id, holdMs, isRunning: false, timer, answer }]);
    });
  }

  settle(hookId: string, claimId: string, succeeded: boolean): void {
    const queue = this.#queues.get(hookId) ?? [];
    const isOver = (claim: Claim): boolean => succeeded || claim.id === claimId;

    for (const claim of queue.filter(isOver)) {
      clearTimeout(claim.timer);
      claim.answer(false);
    }
    const rest = queue.filter((claim) => !isOver(claim));
    this.#update(hookId, rest);
  }

  #update(hookId: string, queue: Claim[]): void {
    const [first] = queue;
    if (first) this.#queues.set(hookId, queue);
    else this.#queues.delete(hookId);
    if (!first || first.isRunning) return;

    clearTimeout(first.timer);
    first.timer = setTimeout(() => this.settle(hookId, first.id, false), first.holdMs);
    first.isRunning = true;
    first.answer(true);
  }
}
