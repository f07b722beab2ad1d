import { clip } from "../../../util/text.ts";

/** One character more, and the client shows the model only the first 2,000 and the path of a file. */
export const MAX_TEXT_CHARS = 10_000;

const SEPARATOR = "\n\n";
const CUT_MARK = " [cut]";

/**
 * Joins what several hooks said into the one string that an answer can carry. Over the client's cap,
 * the short texts stay whole and the long ones share the remaining room equally.
 * A lone text is never cut: the client then files all of it, as it does without a gateway.
 */
export function joinWithinCap(all: readonly string[]): { text: string; lostChars: number } {
  const texts = [...new Set(all)];
  const whole = texts.join(SEPARATOR);
  if (whole.length <= MAX_TEXT_CHARS || texts.length === 1) return { text: whole, lostChars: 0 };

  const share = fairShare(texts, MAX_TEXT_CHARS - SEPARATOR.length * (texts.length - 1));
  const kept = texts.map((text) => (text.length <= share ? text : clip(text, share - CUT_MARK.length)));
  const marked = kept.map((text, index) => (text === texts[index] ? text : text + CUT_MARK));
  return {
    text: clip(marked.join(SEPARATOR), MAX_TEXT_CHARS),
    lostChars: whole.length - kept.join(SEPARATOR).length,
  };
}

/** The greatest length to which the texts can all be held and still fit the room. */
function fairShare(texts: readonly string[], room: number): number {
  const lengths = texts.map(({ length }) => length).sort((a, b) => a - b);
  let left = room;
  for (const [index, length] of lengths.entries()) {
    const share = Math.floor(left / (lengths.length - index));
    if (length > share) return share;
    left -= length;
  }
  return room;
}
