import { tryParseJson } from "./text.ts";

const ESCAPE = /\\(?:u[0-9a-f]{4}|["\\/bfnrt])/gi;
/** An escape that may stand for a letter or a digit. */
const ESCAPED_WORD = /\\u00[3-7]/;

/** Finds text as a person reads it: in any letter case, and however JSON escaped or indented either side. */
export class TextSearch {
  readonly #spellings: string[];
  readonly #longestWord: string;

  constructor(wanted: string) {
    this.#spellings = spellingsOf(wanted);
    const words = wanted
      .toLowerCase()
      .replace(ESCAPE, " ")
      .split(/[^a-z0-9]/);
    this.#longestWord = words.reduce((a, b) => (b.length > a.length ? b : a));
  }

  /** A quick test on JSON that has the texts to search inside it. False means that none of them holds it. */
  mayBeIn(json: string): boolean {
    return json.toLowerCase().includes(this.#longestWord) || ESCAPED_WORD.test(json);
  }

  isIn(text: string | undefined): boolean {
    return spellingsOf(text ?? "").some((one) => this.#spellings.some((wanted) => one.includes(wanted)));
  }
}

/** A backslash may be an escape or be itself, as in `C:\new`, so both readings count. */
function spellingsOf(text: string): string[] {
  const unescaped = text.replace(ESCAPE, (match) => String(tryParseJson(`"${match}"`) ?? match));
  return [...new Set([text, unescaped])].map((one) =>
    one
      .normalize()
      .toLowerCase()
      .replace(/\s+/g, " ")
      .replace(/ ?([{}[\],:]) ?/g, "$1"),
  );
}
