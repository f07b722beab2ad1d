import { useRef, useState } from "preact/hooks";
import { isSame, type Merge, mergeEdits } from "./merge.ts";
import { type Draft, draftOf } from "./use-draft.ts";

/** How a form takes in what someone else has saved meanwhile. */
export interface Latest<T> {
  /** Nothing if the item was deleted. */
  read(): Promise<T | undefined>;
  merge?: Merge<T>;
}

export interface CaughtUp {
  collisions: string[];
  /** The item already is as the form has it, as after a save whose answer was lost. */
  isSaved: boolean;
}

export interface Editor<T> {
  /** The values as they were last read, which the user's edits are measured from. */
  opened: T;
  draft: Draft<T>;
  isDeleted: boolean;
  /** Call it with each save. One whose answer is lost may stand, and later edits are then measured from it. */
  noteTry(values: T): void;
  /** Reads the item again, and puts the user's edits on top of it. */
  catchUp(): Promise<CaughtUp>;
}

export function useEditor<T extends object>(initial: T, latest?: Latest<T>): Editor<T> {
  const [opened, setOpened] = useState(initial);
  const [value, onChange] = useState(initial);
  const [isDeleted, setDeleted] = useState(false);
  // The user can type on while the item is being read.
  const mine = useRef(value);
  mine.current = value;
  const tries = useRef<T[]>([]);

  async function catchUp(): Promise<CaughtUp> {
    const theirs = await latest?.read();
    setDeleted(theirs === undefined);
    if (!theirs) return { collisions: [], isSaved: false };

    const merge = latest?.merge ?? mergeEdits;
    const wasSaved = (tried: T): boolean => isSame(merge(opened, tried, theirs).value, theirs);
    // The last try is the one that has just been refused.
    const base = tries.current.splice(0).slice(0, -1).findLast(wasSaved) ?? opened;
    const { value: merged, collisions } = merge(base, mine.current, theirs);
    setOpened(theirs);
    onChange(merged);
    return { collisions, isSaved: collisions.length === 0 && isSame(merged, theirs) };
  }

  const noteTry = (values: T): void => void tries.current.push(values);
  return { opened, draft: draftOf<T>({ value, onChange }), isDeleted, noteTry, catchUp };
}
