import type { HookDefinition } from "../../../protocol/hook.ts";
import type { Path } from "./report.ts";

/** A hook, and where its handler stands in the file. */
export interface Entry {
  path: Path;
  definition: HookDefinition;
}
