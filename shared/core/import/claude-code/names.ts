import type { Handler, HandlerOf } from "../../../protocol/handler.ts";
import { listOf } from "../../../protocol/rule.ts";
import { clip } from "../../../util/text.ts";
import { isScript } from "../../match/shell-words.ts";
import { commandsOf } from "./command.ts";
import type { Entry } from "./entry.ts";

const MAX_LABEL_CHARS = 60;
const MAX_NAME_STEM_CHARS = 190;
/** Names are shown more widely than handlers, so they take only parts that look like words, and never a token. */
const PLAIN_WORD = /^[a-z][a-z_/@-]{0,49}$/;
const NOT_A_PROGRAM = /^(?:test|cd|export|env|exec)$|^[-$][^/]*$|[\s=]|[^\p{L}\p{N}]$/u;

/** Says what the handler runs, and so stays the same when other entries are added or moved. */
export function nameOf(event: string, handler: Handler): string {
  return `${event}: ${clip(labelOf(handler), MAX_LABEL_CHARS)
    .replace(/\p{Cc}/gu, " ")
    .trim()}`;
}

/** Tells equal names apart by their matcher or rule, and failing that by a number. */
export function withUniqueNames<Item extends Pick<Entry, "definition">>(entries: readonly Item[]): Item[] {
  const counts = new Map<string, number>();
  for (const { definition } of entries) counts.set(definition.name, (counts.get(definition.name) ?? 0) + 1);

  const taken = new Set<string>();
  return entries.map((entry) => {
    const { definition } = entry;
    const filter = counts.get(definition.name) === 1 ? undefined : (definition.if ?? definition.matcher);
    const stem = filter && filter.length <= MAX_LABEL_CHARS ? `${definition.name} on ${filter}` : definition.name;

    let name = stem.length > MAX_NAME_STEM_CHARS ? definition.name : stem;
    for (let number = 2; taken.has(name); number++) name = `${clip(stem, MAX_NAME_STEM_CHARS)} #${number}`;
    taken.add(name);
    return { ...entry, definition: { ...definition, name } };
  });
}

function labelOf(handler: Handler): string {
  switch (handler.type) {
    case "command":
      return commandLabel(handler);
    case "http": {
      const { host, pathname } = new URL(handler.url);
      return [host, ...plainStart(pathname.split("/").slice(1))].join("/");
    }
    case "mcp_tool":
      return `${handler.server}/${handler.tool}`;
    case "prompt":
    case "agent":
      return handler.prompt.trim().split(/\s+/, 8).join(" ");
    case "rule":
      return ["rule", ...plainStart(listOf(handler.runs ?? handler.detects)[0]?.split(" ") ?? [])].join(" ");
    case "code":
    case "callback":
      return handler.type;
  }
}

/** The last script that the command names, or else its program, with the subcommands that follow. */
function commandLabel(handler: HandlerOf<"command">): string {
  const words = commandsOf(handler).flat();
  const script = words.findLastIndex(isScript);
  const start = script === -1 ? words.findIndex((word) => !NOT_A_PROGRAM.test(word)) : script;
  if (start === -1) return "command";

  const [program = "", ...rest] = words.slice(start);
  return [program.split(/[/\\]/).at(-1), ...plainStart(rest)].join(" ");
}

function plainStart(words: string[]): string[] {
  const end = words.findIndex((word) => !PLAIN_WORD.test(word));
  return end === -1 ? words : words.slice(0, end);
}
