import { parse } from "smol-toml";
import type { FileEdit } from "../file-edit.ts";

const PIN = "hooks = true # Set by Hookyard";
const TABLE = /^[ \t]*\[[ \t]*features[ \t]*\].*$/m;

/** Without it, `codex --disable hooks` or a project's `features.hooks` silences managed hooks too. */
export function pinHooksOn(path: string): FileEdit {
  const isApplied = (text: string): boolean => {
    try {
      return Object(parse(text).features).hooks === true;
    } catch {
      return false;
    }
  };

  return {
    path,
    isApplied,
    apply(text) {
      const newline = text.includes("\r\n") ? "\r\n" : "\n";
      const withTable = TABLE.test(text) ? text : [...(text ? [text] : []), "[features]", ""].join(newline);
      const next = withTable.replace(TABLE, (header) => header + newline + PIN);
      if (isApplied(next)) return next;
      throw new Error(`${path} does not take "hooks = true" under [features]. Set it there by hand, and try again.`);
    },
    revert: (text) => text.replace(new RegExp(`\\r?\\n${PIN}`), ""),
  };
}
