/** One element of a regular expression, spelled so that JavaScript and RE2 read it alike. */
export type Term = { quantifier: string } & (
  | { kind: "atom"; source: string }
  | { kind: "backreference" }
  | { kind: "group"; opener: string; alternatives: Term[][] }
);

const ESCAPE = String.raw`\\(?:c[A-Za-z]|x[\dA-Fa-f]{2}|u[\dA-Fa-f]{4}|0[0-7]{0,2}|[^])`;
const CLASS = String.raw`\[(?:\\[^]|[^\]\\])*\]`;
const OPENER = String.raw`\((?:\?(?:<?[=!]|<[^>]+>|[a-z-]*:))?`;
const QUANTIFIER = String.raw`(?:[*+?]|\{\d+(?:,\d*)?\})\??`;
const TOKEN = new RegExp(`(${QUANTIFIER})|(\\\\[1-9]|\\\\k<)|${ESCAPE}|${CLASS}|${OPENER}|[^]`, "gu");
const CLASS_MEMBER = new RegExp(`(${ESCAPE}|[^])(?:-(${ESCAPE}|[^]))?`, "gu");

/** Reads a pattern that JavaScript has already accepted. */
export function parseRegex(source: string): Term[][] {
  const open: Term[][][] = [];
  let alternatives: Term[][] = [[]];

  for (const [token, quantifier, backreference] of source.matchAll(TOKEN)) {
    const terms = alternatives.at(-1) ?? [];
    const previous = terms.at(-1);

    if (quantifier && previous) previous.quantifier = quantifier.replace(/\b0+(?=\d)/g, "");
    else if (backreference) terms.push({ kind: "backreference", quantifier: "" });
    else if (token === "|") alternatives.push([]);
    else if (token === ")") alternatives = open.pop() ?? alternatives;
    else if (token.startsWith("(")) {
      open.push(alternatives);
      alternatives = [[]];
      // Nothing reads a capture, and RE2 allows none inside a look-behind.
      terms.push({ kind: "group", opener: /[=!:]$/.test(token) ? token : "(?:", alternatives, quantifier: "" });
    } else terms.push({ kind: "atom", source: spellAtom(token), quantifier: "" });
  }
  return alternatives;
}

function spellAtom(token: string): string {
  if (/^(?:[.^$]|\\[bB])$/.test(token)) return token;
  if (!token.startsWith("[")) return spellCharacter(token);

  const negation = token.startsWith("[^") ? "^" : "";
  const members = token.slice(1 + negation.length, -1).replace(CLASS_MEMBER, (_, from: string, to?: string) => {
    if (to === undefined) return spellCharacter(from);
    // In `[\w-.]` the hyphen stands for itself.
    return spellCharacter(from) + (isSet(from) || isSet(to) ? "\\-" : "-") + spellCharacter(to);
  });
  return `[${negation}${members}]`;
}

function isSet(token: string): boolean {
  return /^\\[dsw]$/i.test(token);
}

/** JavaScript reads an escape that it does not know as the character itself, where RE2 gives `\A` or `\p` a meaning. */
function spellCharacter(token: string): string {
  if (isSet(token) || /^\\(?:[fnrtv]|[cxu].+)$/.test(token)) return token;
  if (token === "\\b") return hexEscape(8);
  if (/^\\[0-7]/.test(token)) return hexEscape(Number.parseInt(token.slice(1), 8));

  const character = token.startsWith("\\") ? token.slice(1) : token;
  return character.replace(/[!-/:-@[-^`{-~]/, (mark) => hexEscape(mark.charCodeAt(0)));
}

function hexEscape(code: number): string {
  return `\\x${code.toString(16).padStart(2, "0")}`;
}
