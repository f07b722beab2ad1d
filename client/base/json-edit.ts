import { createScanner, type JSONPath, type Node, parseTree } from "jsonc-parser";

// The library's own `modify` reformats the lines around a change. These edits touch nothing but what they add or remove.

/** Adds a member at a path, or an item to the array there if the path ends in -1. Makes any parents that are missing. */
export function insertAt(text: string, path: JSONPath, value: unknown): string {
  const [parentPath, key] = [path.slice(0, -1), path.at(-1)];
  const parent = nodeAt(text, parentPath);
  if (!parent) return insertAt(insertAt(text, parentPath, key === -1 ? [] : {}), path, value);

  const entry = (key === -1 ? "" : `${JSON.stringify(key)}: `) + JSON.stringify(value);
  const close = parent.offset + parent.length - 1;
  const contentEnd = text.slice(0, close).trimEnd().length;
  const last = parent.children?.at(-1);
  const lastEnd = last ? last.offset + last.length : contentEnd;
  const comma = last && commaAfter(text, lastEnd) === undefined ? "," : "";

  const newline = text.includes("\r\n") ? "\r\n" : "\n";
  const isSpread = text.slice(contentEnd, close).includes("\n");
  const outer = newline + indentAt(text, parent.offset);
  const inner = outer + (/^[ \t]+(?=")/m.exec(text)?.[0] ?? "  ");

  let added = (last ? " " : "") + entry;
  if (isSpread) added = inner + entry;
  else if (!last && key !== -1) added = inner + entry + outer;
  return text.slice(0, lastEnd) + comma + text.slice(lastEnd, contentEnd) + added + text.slice(contentEnd);
}

/** Removes the member or item at a path, with its comma and the white space before it. */
export function removeAt(text: string, path: JSONPath): string {
  const value = nodeAt(text, path);
  const node = value?.parent?.type === "property" ? value.parent : value;
  if (!node) return text;

  const start = text.slice(0, node.offset).trimEnd().length;
  const end = node.offset + node.length;
  const siblings = node.parent?.children ?? [];
  const previous = siblings[siblings.indexOf(node) - 1];
  const comma = commaAfter(text, end) ?? (previous && commaAfter(text, previous.offset + previous.length));

  const cut = (from: string, a: number, b: number): string => from.slice(0, a) + from.slice(b);
  // Joining two lines could move what follows into a comment.
  const joinsLines = text.slice(start, node.offset).includes("\n") && !/^,?[ \t]*\r?\n/.test(text.slice(end));
  const from = joinsLines ? node.offset : start;
  if (comma === undefined) return cut(text, from, end);
  return comma >= end ? cut(cut(text, comma, comma + 1), from, end) : cut(cut(text, from, end), comma, comma + 1);
}

export function nodeAt(text: string, path: JSONPath): Node | undefined {
  return path.reduce(childOf, parseTree(text, [], { allowTrailingComma: true }));
}

/** Of two members with one name the client reads the last, where the library's own search finds the first. */
function childOf(node: Node | undefined, key: string | number): Node | undefined {
  if (typeof key === "number") return node?.type === "array" ? node.children?.[key] : undefined;
  const members = node?.type === "object" ? node.children : undefined;
  return members?.findLast(({ children }) => children?.[0]?.value === key)?.children?.[1];
}

function commaAfter(text: string, offset: number): number | undefined {
  const scanner = createScanner(text, true);
  scanner.setPosition(offset);
  scanner.scan();
  return text[scanner.getTokenOffset()] === "," ? scanner.getTokenOffset() : undefined;
}

function indentAt(text: string, offset: number): string {
  const line = text.slice(text.lastIndexOf("\n", offset) + 1, offset);
  return line.slice(0, line.length - line.trimStart().length);
}
