import { escapeRegex } from "../../../../util/text.ts";
import { compileRegex } from "../../../match/regex.ts";
import { matchesPieces } from "../../../match/wildcard.ts";

/**
 * Tests a whole text against a pattern in which `*` is any text, slashes included, and `\*` is a star. A final ` *`
 * may also be nothing at all, and two stars between slashes may be no directory.
 */
export function compileWildcard(pattern: string): (text: string) => boolean {
  const whole = compileStars(pattern);
  const bare = pattern.endsWith(" *") ? compileStars(pattern.slice(0, -2)) : undefined;
  return bare ? (text) => whole(text) || bare(text) : whole;
}

function compileStars(pattern: string): (text: string) => boolean {
  if (!pattern.includes("/**/")) {
    const pieces = piecesOf(pattern);
    return (text) => matchesPieces(pieces, text);
  }

  const parts = pattern.split(/\/(?:\*\*\/)+/).map((part) => piecesOf(part).map(escapeRegex).join("[^]*"));
  return compileRegex(`^${parts.join("/(?:[^]*/)?")}$`);
}

function piecesOf(pattern: string): string[] {
  return pattern.split(/(?<!\\)\*/).map((piece) => piece.replaceAll("\\*", "*"));
}
