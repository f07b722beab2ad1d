import type { VNode } from "preact";
import { EVENTS } from "../../../../shared/core/formats/events.ts";
import { DIALECT_NAMES } from "../lib/words.ts";

/** Every event, for a `select`. */
export function EventOptions(): VNode {
  return (
    <>
      {Object.entries(DIALECT_NAMES).map(([dialect, label]) => (
        <optgroup key={dialect} label={label}>
          {EVENTS.filter((row) => row.dialect === dialect).map(({ name }) => (
            <option key={name} value={name}>
              {name}
            </option>
          ))}
        </optgroup>
      ))}
    </>
  );
}
