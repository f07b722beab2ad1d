import { isDeepStrictEqual } from "node:util";
import type * as z from "zod";
import { logFailure } from "../../../shared/util/log.ts";
import { tryParseJson } from "../../../shared/util/text.ts";
import { readFileIfPresent, writePrivateFile } from "../../base/files.ts";

/** An object that is read from memory, and kept in a file for the next start. A damaged file counts as none. */
export class StateFile<State extends object> {
  #value: State;

  constructor(
    private readonly path: string,
    schema: z.ZodType<State>,
    empty: State,
  ) {
    const text = readFileIfPresent(path);
    this.#value = (text !== undefined && schema.safeParse(tryParseJson(text)).data) || empty;
  }

  get value(): Readonly<State> {
    return this.#value;
  }

  /** On a full disk the change still holds until the device stops, and no verdict is lost over it. */
  update(change: Partial<State>): void {
    const value = { ...this.#value, ...change };
    if (isDeepStrictEqual(value, this.#value)) return;
    this.#value = value;
    try {
      writePrivateFile(this.path, JSON.stringify(value));
    } catch (error) {
      logFailure("device.state_not_saved", { path: this.path }, error);
    }
  }
}
