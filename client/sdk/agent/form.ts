import type { Message } from "./events.ts";

/** Stands in the history for a message that `on_user_message` blocked. */
export const BLOCKED_TEXT = "[blocked]";

/** An entry of a conversation. Every framework writes what people say alike: a role, and text or parts with text. */
export interface Item {
  type?: string;
  role?: string;
  content?: unknown;
}

export interface ToolCall {
  id: string;
  tool: string;
  args: unknown;
}

/** How one framework writes the rest: the items that go to a model, and the parts of its reply. */
export interface Form<Own extends Item, Part> {
  /** A hook's messages, which are in the form of the Messages API. */
  itemsOf(messages: readonly Message[]): readonly Own[];
  /** The ids of the tool calls that an item makes or answers. */
  callIdsIn(item: Own): string[];
  /** Puts back what was withheld from the reply that made this call. */
  restore(items: readonly Own[], withheld: Withheld<Part>): Own[];

  textPart(text: string): Part;
  /** Undefined unless the part is text for the customer. */
  textIn(part: Part): string | undefined;
  /** Undefined unless the part asks the agent to run a tool. */
  callIn(part: Part): ToolCall | undefined;
  /** The part with none of the model's text or reasoning, or undefined if that is all it is. */
  withoutProse(part: Part): Part | undefined;
}

export interface Withheld<Part> {
  /** The reply's first tool call. */
  callId: string;
  parts: readonly Part[];
  wholeReply: readonly Part[];
}

export function isSystem({ role }: Item): boolean {
  return role === "system" || role === "developer";
}

export function textOfItem({ content }: Item): string {
  if (!Array.isArray(content)) return typeof content === "string" ? content : "";
  return content
    .filter(isText)
    .map(({ text }) => text)
    .join("\n");
}

/** Tool results stay as they are. So do images and files, unless the message was blocked. */
export function withText<Own extends Item>(item: Own, text: string): Own {
  const { content } = item;
  if (text === textOfItem(item)) return item;
  if (!Array.isArray(content)) return { ...item, content: text };

  const first = content.find(isText);
  if (isSaid(item) && (text === BLOCKED_TEXT || !first)) {
    const type = content.some(({ type }) => /^(input_|audio)/.test(type)) ? "input_text" : "text";
    return { ...item, content: [{ type, text }, ...(text === BLOCKED_TEXT ? [] : content)] };
  }
  return {
    ...item,
    content: content.flatMap((part) => (part === first ? { ...part, text } : isText(part) ? [] : part)),
  };
}

/** Where the customer's latest messages stand. There are several if no reply came between them. */
export function lastSaid(items: readonly Item[]): { start: number; end: number } {
  const end = items.findLastIndex(isSaid) + 1;
  let start = end;
  while (start > 0 && isSaid(items[start - 1] as Item)) start--;
  return { start, end };
}

/** The Messages API gives tool results the role `user` too. */
function isSaid({ role, content }: Item): boolean {
  return role === "user" && !(Array.isArray(content) && content.some(({ type }) => type === "tool_result"));
}

function isText(part: { type?: string }): part is { type: string; text: string } {
  return part.type === "text" || part.type === "input_text" || part.type === "output_text";
}
