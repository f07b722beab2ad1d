import type { JsonDocument } from "../../protocol/document.ts";
import type { SessionFacts } from "../../protocol/session.ts";
import { cached } from "../../util/cached.ts";
import type { IndexKey } from "../formats/format.ts";
import type { CompiledHook } from "./plan.ts";

/** Positions in a list of hooks. */
interface HookIndex {
  unkeyed: number[];
  keyed: Map<IndexKey["wordsOf"], Map<string, number[]>>;
}

const indexes = new WeakMap<readonly CompiledHook[], HookIndex>();

/**
 * Drops the hooks whose index key the event lacks or whose screen it fails, and keeps the order of the rest. Those that
 * are dropped need no line in the trace, because the selection's roster already says why they do not run.
 */
export function prefilter(hooks: readonly CompiledHook[], payload: JsonDocument, facts: SessionFacts): CompiledHook[] {
  return withKeyIn(hooks, payload).filter(({ screen }) => screen?.passes(payload, facts) ?? true);
}

function withKeyIn(hooks: readonly CompiledHook[], payload: JsonDocument): readonly CompiledHook[] {
  const { unkeyed, keyed } = cached(indexes, hooks, () => buildIndex(hooks));
  if (keyed.size === 0) return hooks;

  const positions = [...unkeyed];
  for (const [wordsOf, byWord] of keyed) {
    for (const word of new Set(wordsOf(payload) ?? byWord.keys())) positions.push(...(byWord.get(word) ?? []));
  }
  return positions.sort((a, b) => a - b).map((position) => hooks[position] as CompiledHook);
}

function buildIndex(hooks: readonly CompiledHook[]): HookIndex {
  const index: HookIndex = { unkeyed: [], keyed: new Map() };
  for (const [position, { indexKey }] of hooks.entries()) {
    const byWord = indexKey && cached(index.keyed, indexKey.wordsOf, () => new Map<string, number[]>());
    (byWord ? cached(byWord, indexKey.word, () => []) : index.unkeyed).push(position);
  }
  return index;
}
