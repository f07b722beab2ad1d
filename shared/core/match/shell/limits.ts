/** A line's share of work, in characters handled. */
export const BUDGET_CHARS = 2_000_000;
/** A command, or anything else that is parsed by itself, costs as much as this many characters. */
export const COMMAND_COST = 400;
export const WORD_COST = 40;
export const MAX_DEPTH = 100;
/** @limit Hooks: Arguments of one command that a rule reads; past that, it asks */
export const MAX_ARGUMENTS = 2000;

/** Ends the reading of a line. Its message completes the sentence "The command ...". */
export class TooMuch extends Error {
  constructor(message = "is too long, or expands to too much") {
    super(message);
  }
}

/** Call this before combining each word of one list with each of another. */
export function checkProduct(some: readonly string[], others: readonly string[]): void {
  const chars = (words: readonly string[]): number => words.reduce((sum, word) => sum + word.length + 1, 0);
  if (chars(some) * chars(others) > BUDGET_CHARS * 5) throw new TooMuch();
}
