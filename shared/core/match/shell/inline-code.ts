import type { Access, FileUse } from "./command.ts";
import { expandTilde, resolvePath } from "./paths.ts";

/** A call whose first argument is a string, perhaps after `expanduser(` or `[`, and what follows that string. */
const CALL =
  /\b(\w{1,20})\s?\(\s?(?:[\w.]{0,20}(?:expanduser|expand_path)\(|\[)?(?:"([^"\n]{1,500})"|'([^'\n]{1,500})')(?=([^\n]{0,200}))/g;
const RUNS = /^(?:system|popen|exec|execSync|shell_exec|run|call|check_call|check_output|Popen)$/;
const DELETES = /^(?:rmtree|rm_rf|rm_r|rm|rmSync|rmdirSync|remove|unlink|unlinkSync)$/;
const OPENS = /^(?:open|Path|read|readFile|readFileSync|readTextFile|file_get_contents)$/;
const WRITES = /^(?:writeFile|writeFileSync|appendFileSync|writeTextFile|file_put_contents)$/;

/**
 * The shell lines and files that a Python, JavaScript, Ruby, Perl or PHP program names in plain calls. The language is
 * not parsed, so a call may as well be in a comment, and what the program computes is not seen.
 */
export function scanCode(code: string, cwd: string, home: string): { lines: string[]; files: FileUse[] } {
  const lines: string[] = [];
  const files: FileUse[] = [];

  for (const [, name = "", double, single, rest = ""] of code.matchAll(CALL)) {
    const text = double ?? single ?? "";
    const access = accessOf(name, rest);
    if (access) {
      files.push({
        path: resolvePath(cwd, expandTilde(text, home)),
        access,
        recursive: access === "delete",
        unsure: true,
      });
    } else if (RUNS.test(name)) {
      const list = /^(?:, ?(?:"[^"]*"|'[^']*'))+(?=\])/.exec(rest)?.[0] ?? "";
      lines.push(text + list.replace(/, ?(?=["'])/g, " "));
    }
  }
  return { lines, files };
}

function accessOf(name: string, rest: string): Access | undefined {
  if (DELETES.test(name)) return "delete";
  if (WRITES.test(name)) return "write";
  if (!OPENS.test(name)) return undefined;
  if (/^\)?, ?["'][wa]|^\)\.write_/.test(rest)) return "write";
  return name !== "Path" || rest.startsWith(").read_") ? "read" : undefined;
}
