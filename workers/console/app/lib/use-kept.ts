import { type Dispatch, type StateUpdater, useState } from "preact/hooks";
import { Lru } from "../../../../shared/util/lru.ts";
import { currentVisit } from "./router.ts";
import { credentials } from "./sign-ins.ts";

const MAX_KEPT = 50;

let kept = new Lru<string, unknown>(MAX_KEPT);

credentials.listeners.add(() => {
  kept = new Lru(MAX_KEPT);
});

/** State that is still there when the user comes back to the page through its history. */
export function useKept<T>(name: string, initial: T): [T, Dispatch<StateUpdater<T>>] {
  const key = `${currentVisit().id} ${name}`;
  const state = useState(() => (kept.get(key) as T | undefined) ?? initial);
  kept.set(key, state[0]);
  return state;
}
