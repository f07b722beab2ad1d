import type { Turn } from "../../../shared/core/formats/agentheya/context.ts";
import type { ContentBlock, Gates, Verdict } from "./events.ts";
import { type Form, type Item, isSystem, textOfItem } from "./form.ts";

type System = string | readonly ContentBlock[] | undefined;

/** The part of a model request that hooks see and change. The system prompt may also stand among the messages. */
export interface Prompt<Own extends Item> {
  messages: readonly Own[];
  system?: System;
  model?: string | undefined;
  /** A list of definitions, or an object by name. */
  tools?: object | undefined;
}

/** The fields of `pre_query` that a request shows. */
export function describePrompt({ system, messages, model, tools = [] }: Prompt<Item>): Gates["pre_query"] {
  const prompts = [{ content: system }, ...messages.filter(isSystem)].map(textOfItem);
  return {
    system_prompt: prompts.filter(Boolean).join("\n\n"),
    sections_used: [],
    retrieval_hits_count: 0,
    tool_names: Array.isArray(tools)
      ? tools.flatMap((tool) => tool.name ?? tool.function?.name ?? [])
      : Object.keys(tools),
    model,
  };
}

/** Tool calls and their results hold no text, and would crowd the talk out of five turns. */
export function turnsOf(items: readonly Item[]): Turn[] {
  return items.flatMap((item) => {
    const text = isSystem(item) ? "" : textOfItem(item);
    return item.role && text ? { role: item.role, text } : [];
  });
}

/** The messages as the model should see them. The verdict was given on `judged`, and `later` came of tool calls. */
export function rewriteMessages<Own extends Item>(
  { judged, later }: Record<"judged" | "later", readonly Own[]>,
  { messages_override, messages_append = [] }: Verdict,
  { itemsOf }: Pick<Form<Own, unknown>, "itemsOf">,
): Own[] {
  const history = messages_override ? [...judged.filter(isSystem), ...itemsOf(messages_override)] : judged;
  return [...history, ...itemsOf(messages_append), ...later];
}

/** The system prompt stays where the request had it: in its own field, or among the messages. */
export function rewriteSystem<Own extends Item>(
  { system, messages }: Prompt<Own>,
  { system_prompt_override, additional_context }: Verdict,
  protectedPrompt = "",
): Pick<Prompt<Own>, "system" | "messages"> {
  const context = additional_context ? hookContext(additional_context) : "";
  const isReplaced = system_prompt_override !== undefined;
  const kept = isReplaced ? messages.filter((item) => !isSystem(item)) : messages;

  const role = system === undefined ? messages.find(isSystem)?.role : undefined;
  if (role === undefined) {
    return { system: joined(protectedPrompt, system_prompt_override ?? system ?? "", context), messages: kept };
  }

  const itemOf = (text: System): Own[] => (text ? [{ role, content: text } as Own] : []);
  if (isReplaced) return { messages: [...itemOf(joined(protectedPrompt, system_prompt_override, context)), ...kept] };

  const talkStart = messages.findIndex((item) => !isSystem(item));
  const withContext = messages.toSpliced(talkStart === -1 ? messages.length : talkStart, 0, ...itemOf(context));
  return { messages: [...itemOf(protectedPrompt), ...withContext] };
}

function joined(before: string, main: NonNullable<System>, after: string): System {
  if (typeof main === "string") return [before, main, after].filter(Boolean).join("\n\n") || undefined;

  // Blocks stay blocks, so that their cache breakpoints hold.
  const blockOf = (text: string): ContentBlock[] => (text ? [{ type: "text", text }] : []);
  return [...blockOf(before), ...main, ...blockOf(after)];
}

/** Context often quotes a customer's record, which must not be able to close the tag around it. */
function hookContext(text: string): string {
  return `<hook_context>\n${text.replace(/<(?=\/hook_context)/gi, "&lt;")}\n</hook_context>`;
}
