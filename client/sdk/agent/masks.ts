import { BLOCKED_TEXT, type Item, lastSaid, textOfItem, withText } from "./form.ts";

/** What `on_user_message` made of each message. An agent's own history may still hold them as they were typed. */
export class Masks {
  readonly #byTyped = new Map<string, string>();
  #latest: { typed: string; masked: string } | undefined;

  set(typed: string, masked: string): void {
    this.#latest = { typed, masked };
    if (masked === typed) this.#byTyped.delete(typed);
    else this.#byTyped.set(typed, masked);
  }

  has(typed: string): boolean {
    return this.#byTyped.has(typed);
  }

  apply<Own extends Item>(items: readonly Own[]): readonly Own[] {
    if (this.#byTyped.size === 0) return items;
    return items.map((item) => {
      const masked = item.role === "user" ? this.#byTyped.get(textOfItem(item)) : undefined;
      return masked === undefined ? item : withText(item, masked);
    });
  }

  /** An agent may have put the latest message inside words of its own, as in `Answer this: ${typed}`. */
  learnQuotes(items: readonly Item[]): void {
    const { typed = "", masked = "" } = this.#latest ?? {};
    if (typed === "" || masked === typed || masked === BLOCKED_TEXT) return;

    const { start, end } = lastSaid(items);
    for (const text of items.slice(start, end).map(textOfItem)) {
      const isMasked = masked.includes(typed) && text.includes(masked);
      if (text.includes(typed) && !isMasked) this.#byTyped.set(text, text.split(typed).join(masked));
    }
  }
}
