import { absolutePath, type Call, type Calls, type Fields, type NativeCall, parsed, severalCalls } from "./calls.ts";

// The patch format of OpenAI's models, which Codex and Copilot CLI both apply.

type Where = Pick<NativeCall, "cwd" | "home">;

/** What a patch does to one file. */
interface Section {
  action: "Add" | "Update" | "Delete";
  path: string;
  movedTo?: string;
  /** Its place in the patch's lines, from its header on. */
  start: number;
  end: number;
  body: string[];
}

// Codex trims a header as Rust does, to which U+0085 is a space as well.
const HEADER = /^[\s\x85]*\*\*\* (Add File|Update File|Delete File|Move to): ?(.*)$/s;
const TO_LAST_WORD = /^.*[^\s\x85]/s;
const ODD_LINE_BREAK = /\r(?!\n)|[\v\f\x85\u2028\u2029]/g;
const SPACES_BEFORE_PATH = /(?<=File:|Move to:)[^\S\n]+/g;

/** One call for each file that a patch adds, changes, moves or deletes. None if the text is no patch. */
export function patchCalls(patch: string, where: Where): Calls {
  const strict = callsIn(patch, where);
  // The clients differ: Copilot also ends a line at a lone CR, and Codex keeps the spaces before a path.
  const tidied = patch.replace(ODD_LINE_BREAK, "\n").replace(SPACES_BEFORE_PATH, " ");
  if (tidied === patch) return strict;

  const keyOf = ({ name, input }: Call): string =>
    JSON.stringify([name, (input as Fields).file_path, (input as Fields).deleted]);
  const known = new Set(strict.calls.map(keyOf));
  const more = callsIn(tidied, where).calls.filter((call) => !known.has(keyOf(call)));
  return more.length === 0 ? strict : severalCalls([...strict.calls, ...more]);
}

function callsIn(patch: string, where: Where): Calls {
  const lines = patch.split("\n");
  const files = sectionsOf(lines).flatMap((section) => callsOf(section, where).map((call) => ({ section, call })));

  const nativeInput: Calls["nativeInput"] = (inputs) => {
    const pieces: (string | string[])[] = [...lines];
    for (const [index, { section }] of files.entries()) {
      if (!inputs[index]) continue;
      const rewritten = linesOf(section, parsed(inputs[index]));
      if (!rewritten) return undefined;
      pieces.fill([], section.start, section.end)[section.start] = rewritten;
    }
    return pieces.flat().join("\n");
  };
  return { calls: files.map(({ call }) => call), nativeInput };
}

function sectionsOf(lines: readonly string[]): Section[] {
  const sections: Section[] = [];
  let open: Section | undefined;
  for (const [index, written] of lines.entries()) {
    const line = written.endsWith("\r") ? written.slice(0, -1) : written;
    const [, kind, rest = ""] = HEADER.exec(line) ?? [];
    const path = TO_LAST_WORD.exec(rest)?.[0] ?? "";
    const isContext = open?.action === "Update" && line.startsWith(" ");

    if (kind === "Move to") {
      if (open) open.movedTo ??= path;
    } else if (kind !== undefined) {
      const section = { action: kind.split(" ")[0] as Section["action"], path, start: index, end: index, body: [] };
      sections.push(section);
      // Among changes, an indented header may be a line of the file. It is judged as both.
      if (!isContext) open = section;
    } else if (!isContext && line.trim() === "*** End Patch") open = undefined;

    if (!open) continue;
    open.end = index + 1;
    if (isContext || !(kind ?? line.startsWith("***"))) open.body.push(line);
  }
  return sections;
}

function callsOf({ action, path, movedTo, body }: Section, where: Where): Call[] {
  const file_path = absolutePath(path, where);
  const linesWithout = (sign: string): string[] =>
    body.filter((line) => !line.startsWith(sign) && !line.startsWith("@@")).map((line) => line.slice(1));
  const newLines = linesWithout("-");
  const content = newLines.map((line) => `${line}\n`).join("");

  if (action === "Add") return [{ name: "Write", input: { file_path, content } }];
  if (action === "Delete") return [{ name: "Write", input: { file_path, content: "", deleted: true } }];
  const edit = { file_path, old_string: linesWithout("+").join("\n"), new_string: newLines.join("\n") };
  if (movedTo === undefined) return [{ name: "Edit", input: edit }];
  return [
    { name: "Edit", input: edit },
    { name: "Write", input: { file_path: absolutePath(movedTo, where), content } },
  ];
}

/** A section that does what a rewritten input says. Only a new file, or one change to a file, can be written so. */
function linesOf({ action, movedTo, body, start, end }: Section, input: Fields): string[] | undefined {
  const { file_path: path, content, old_string: before, new_string: after, replace_all: everywhere } = input;
  if (typeof path !== "string" || /[\r\n]/.test(path) || movedTo !== undefined || start === end) return undefined;
  const signed = (sign: string, text: string): string[] => text.split("\n").map((line) => sign + line);

  if (action === "Add" && typeof content === "string") {
    return [`*** Add File: ${path}`, ...signed("+", content.replace(/\n$/, ""))];
  }
  const anchors = body.findIndex((line) => !line.startsWith("@@"));
  const isOneChange = action === "Update" && !body.slice(anchors).some((line) => line.startsWith("@@"));
  if (!isOneChange || everywhere || typeof before !== "string" || typeof after !== "string") return undefined;
  const changes = [...(before === "" ? [] : signed("-", before)), ...(after === "" ? [] : signed("+", after))];
  return [`*** Update File: ${path}`, ...body.slice(0, anchors), ...changes];
}
