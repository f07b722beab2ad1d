import { posix } from "node:path";
import { commandsOf } from "../../../shared/core/import/claude-code/command.ts";
import type { ImportedHook } from "../../../shared/core/import/claude-code/index.ts";
import { isScript } from "../../../shared/core/match/shell-words.ts";
import type { Finding } from "../../../shared/protocol/errors.ts";
import type { PublishedFile } from "../../../shared/protocol/publication.ts";
import { CONVENTIONS } from "../../agents/index.ts";
import type { Pieces } from "../../device/published/tree.ts";

const UNDER_ROOT = new RegExp(String.raw`\$\{?${CONVENTIONS.pluginRootVariable}\}?[/\\](.*)$`, "s");
/** The shell makes such a path, so only a run can tell which file it is. */
const IS_COMPUTED = /[$`*?[{]/;

type Content = { files: PublishedFile[]; pieces: Pieces };

/** What would stop a hook's scripts on every machine, found before any of them has the hook. */
export function scriptFaults({ path, definition: { handler } }: ImportedHook, content: Content): Finding[] {
  if (!("command" in handler) || handler.command === undefined) return [];
  const { command, args = handler.type === "mcp_tool" ? [] : undefined } = handler;
  const commands = commandsOf({ type: "command", command, args });
  const mayBeAbsent = commands.some(([program]) => program === "test" || program === "[");

  return commands.flatMap((words) =>
    words.flatMap((word, index) => {
      const written = UNDER_ROOT.exec(word)?.[1]?.replaceAll("\\", "/");
      const message = written && faultOf(posix.normalize(written), { isProgram: index === 0, mayBeAbsent }, content);
      return message ? { path, message } : [];
    }),
  );
}

function faultOf(
  path: string,
  { isProgram, mayBeAbsent }: { isProgram: boolean; mayBeAbsent: boolean },
  { files, pieces }: Content,
): string | undefined {
  if (path.split("/")[0] === "..") return `${path} leaves the folder. Copy the file into it.`;
  if (path.includes("node_modules/.bin/")) {
    return `Machines get ${path} as a copy, which cannot find its package. Name the package's own script.`;
  }
  const file = files.find((each) => each.path === path);
  if (!file) {
    const isNeeded = !mayBeAbsent && !IS_COMPUTED.test(path) && (isProgram || isScript(path));
    return isNeeded ? `${path} is not among the files that machines get.` : undefined;
  }

  if (isProgram && !file.executable) return `${path} is not executable. Run chmod +x on it.`;
  const start = pieces.get(file.pieces[0] ?? "")?.toString("utf8", 0, 1000) ?? "";
  const isShell = /\.(?:ba)?sh$/.test(path);
  if ((isShell || (isProgram && start.startsWith("#!"))) && /^[^\n]*\r\n/.test(start)) {
    return `${path} has Windows line ends, which a shell cannot read. Save it with LF.`;
  }
  return isProgram && start.startsWith("\uFEFF#!")
    ? `${path} has a BOM before its #! line. Save it without.`
    : undefined;
}
