import { type Conditions, type Detector, listOf } from "../../../protocol/rule.ts";
import { cached } from "../../../util/cached.ts";
import type { Span } from "../../../util/text.ts";
import { findCards } from "../../match/cards.ts";
import { findCredentials } from "../../match/credentials.ts";
import { compileFinder, compileRegex } from "../../match/regex.ts";

const DETECTORS: Record<Detector, (text: string) => Span[]> = { secrets: findCredentials, cards: findCards };

/** `contains` and `detects`. */
export interface TextTest {
  holds(texts: readonly string[]): boolean;
  /** What either of them finds, in no order. */
  find(text: string): Span[];
}

/** Throws a `PatternError`. */
export function compileTexts({ contains, detects, ignoreCase }: Conditions): TextTest | undefined {
  const tests = listOf(contains).map((source) => compileRegex(source, { ignoreCase }));
  const detectors = listOf(detects).map((name) => DETECTORS[name]);
  if (tests.length + detectors.length === 0) return undefined;

  const finders = [...listOf(contains).map((source) => compileFinder(source, { ignoreCase })), ...detectors];
  const holds = (texts: readonly string[]): boolean =>
    (tests.length === 0 || texts.some((text) => tests.some((test) => test(text)))) &&
    (detectors.length === 0 || texts.some((text) => detectors.some((find) => find(text).length > 0)));
  // A command's text is asked about once for each of its files.
  const results = new WeakMap<readonly string[], boolean>();
  return {
    holds: (texts) => cached(results, texts, () => holds(texts)),
    find: (text) => finders.flatMap((find) => find(text)),
  };
}
