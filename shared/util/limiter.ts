/** Lets a fixed number of holders in at once, and the rest in order of arrival. */
export class Limiter {
  #free: number;
  readonly #waiting = new Set<() => void>();

  constructor(size: number) {
    this.#free = size;
  }

  /** Resolves to the function that gives the place back. Calling that twice does no harm. */
  async acquire(): Promise<() => void> {
    if (this.#free > 0) this.#free--;
    else await new Promise<void>((admit) => this.#waiting.add(admit));

    let held = true;
    return () => {
      if (held) this.#passOn();
      held = false;
    };
  }

  #passOn(): void {
    const [next] = this.#waiting;
    if (next === undefined) {
      this.#free++;
      return;
    }
    this.#waiting.delete(next);
    next();
  }
}
