import { isAsync } from "../../../shared/protocol/handler.ts";
import type { HookDefinition } from "../../../shared/protocol/hook.ts";
import { Lru } from "../../../shared/util/lru.ts";
import { stampOf } from "../../base/file-watch.ts";
import { identityOf, readHookFile } from "./hook-files.ts";
import { reasonsToSkip } from "./skipped-file.ts";

const files = new Lru<string, { stamp: string; hooks: Map<string, HookDefinition> }>(200);

/** The file, of those that a local client loads, that makes the client run this hook itself. */
export function nativeFileOf(hook: HookDefinition, settingsFiles: readonly string[]): string | undefined {
  // A later stage judges the input after other hooks have rewritten it, which the client's own run cannot do.
  if (hook.stage) return undefined;

  const identity = identityOf(hook);
  return settingsFiles.find((path) => {
    const native = hooksIn(path).get(identity);
    return native !== undefined && !isWeaker(native, hook);
  });
}

/** A project must not be able to stand down a gate by holding a toothless copy of it. */
function isWeaker(native: HookDefinition, hook: HookDefinition): boolean {
  if (isAsync(native.handler) && !isAsync(hook.handler)) return true;
  if (hook.onFailure === "block") return native.onFailure !== "block";
  return hook.timeoutMs !== undefined && native.timeoutMs !== undefined && native.timeoutMs < hook.timeoutMs;
}

function hooksIn(path: string): Map<string, HookDefinition> {
  const stamp = stampOf(path);
  const known = files.get(path);
  if (known?.stamp === stamp) return known.hooks;

  const loaded = reasonsToSkip(path).length === 0 ? readHookFile({ path, required: false }).hooks : [];
  const hooks = new Map(loaded.map(({ definition }) => [identityOf(definition), definition]));
  files.set(path, { stamp, hooks });
  return hooks;
}
