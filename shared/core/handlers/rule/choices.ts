import { PatternError } from "../../match/regex.ts";
import { braceChoices } from "../../match/shell/braces.ts";

const MAX_CHOICES = 256;
const INNERMOST_CHOICE = /(?<!\\)\{[^{}]*,[^{}]*\}/;

/** Every pattern that the `{a,b}` choices in a pattern stand for. */
export function expandChoices(pattern: string): string[] {
  const patterns = new Set([pattern]);
  let count = 1;
  for (const one of patterns) {
    const { 0: choice, index = 0 } = INNERMOST_CHOICE.exec(one) ?? { 0: undefined };
    if (choice === undefined) continue;

    const choices = braceChoices(choice);
    count += choices.length - 1;
    if (count > MAX_CHOICES) throw new PatternError(`The {a,b} choices come to more than ${MAX_CHOICES}. Use fewer.`);
    patterns.delete(one);
    for (const text of choices) patterns.add(one.slice(0, index) + text + one.slice(index + choice.length));
  }
  return [...patterns];
}
