import type { Finding } from "../../protocol/errors.ts";
import { PatternError } from "./regex.ts";

/** Compiles a hook's pattern only to learn what is wrong with it. */
export function patternFaults(path: string, compile: () => unknown): Finding[] {
  try {
    compile();
    return [];
  } catch (error) {
    if (error instanceof PatternError) return [{ path, message: error.message }];
    throw error;
  }
}
