/** A token bucket that holds one second's tokens. Spending more than it holds takes it below zero. */
export class Bucket {
  #left = Number.POSITIVE_INFINITY;
  #atMs = 0;

  /** Takes what was spent since the last call, whether or not it was there, and returns what is left. */
  spend(count: number, perSecond: number, nowMs: number): number {
    const refill = (Math.max(0, nowMs - this.#atMs) * perSecond) / 1000;
    this.#left = Math.min(perSecond, this.#left + refill - count);
    this.#atMs = nowMs;
    return this.#left;
  }

  lowerTo(left: number): void {
    this.#left = Math.min(this.#left, left);
  }
}
