import type { JsonDocument } from "../../protocol/document.ts";
import { cached } from "../../util/cached.ts";
import type { Cue } from "../formats/dialect.ts";
import type { CompiledHook } from "./plan.ts";

/** Places in a list of hooks. */
interface CueIndex {
  uncued: number[];
  cued: Map<Cue["wordsOf"], Map<string, number[]>>;
}

const indexes = new WeakMap<readonly CompiledHook[], CueIndex>();

/**
 * The hooks that are worth matching against this payload, in their order. The others need no line in the trace,
 * because the selection's roster says why they are skipped.
 */
export function sift(hooks: readonly CompiledHook[], payload: JsonDocument): readonly CompiledHook[] {
  const { uncued, cued } = cached(indexes, hooks, () => indexOf(hooks));
  if (cued.size === 0) return hooks;

  const places = [...uncued];
  for (const [wordsOf, byWord] of cued) {
    for (const word of new Set(wordsOf(payload) ?? byWord.keys())) places.push(...(byWord.get(word) ?? []));
  }
  return places.sort((a, b) => a - b).map((place) => hooks[place] as CompiledHook);
}

function indexOf(hooks: readonly CompiledHook[]): CueIndex {
  const index: CueIndex = { uncued: [], cued: new Map() };
  for (const [place, { cue }] of hooks.entries()) {
    const byWord = cue && cached(index.cued, cue.wordsOf, () => new Map<string, number[]>());
    (byWord ? cached(byWord, cue.word, () => []) : index.uncued).push(place);
  }
  return index;
}
