import { isObject } from "../../../util/json/raw.ts";

const CONTEXT_TURNS = 5;
const TURN_CHARS = 500;

export interface Turn {
  role: string;
  text: string;
}

/** The last five turns, each cut to 500 characters. Returns the same array if it is within that already. */
export function boundContext<T extends Partial<Turn>>(turns: readonly T[]): readonly T[] {
  const bounded = turns.slice(-CONTEXT_TURNS).map((turn) => {
    if (typeof turn.text !== "string" || turn.text.length <= TURN_CHARS) return turn;
    // Counted in code points, so that no emoji is cut in half.
    const text = [...turn.text.slice(0, 2 * TURN_CHARS)].slice(0, TURN_CHARS).join("");
    return text === turn.text ? turn : { ...turn, text };
  });
  return bounded.length === turns.length && bounded.every((turn, index) => turn === turns[index]) ? turns : bounded;
}

/** A Messages API message as `messages_context` shows it. */
export function turnOf({ role, content }: { role: string; content: unknown }): Turn {
  if (!Array.isArray(content)) return { role, text: String(content) };
  const texts = content.flatMap((block) => (isObject(block) && typeof block.text === "string" ? [block.text] : []));
  return { role, text: texts.join("\n") };
}
