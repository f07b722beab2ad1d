import { lastSaid, textOfItem, withText } from "../agent/form.ts";
import type { Content, ModelMessage } from "./form.ts";

// With `useChat` the browser keeps the history, and sends each message again as it was typed, to a server that may have
// forgotten it. A reply's provider metadata comes back too, so each reply notes what its questions were masked to.

type Metadata = Content["providerMetadata"];

/** Whatever a reply can begin with, since the user may stop it there. */
const OPENINGS = ["text", "text-start", "reasoning", "reasoning-start", "tool-call", "file"];

/** Undefined if the hooks left the customer's latest messages as they were. */
export function noteOn(typed: readonly ModelMessage[], masked: readonly ModelMessage[]): Metadata {
  const { start, end } = lastSaid(typed);
  const texts = masked.slice(start, end).map(textOfItem);
  const isMasked = typed.slice(start, end).some((message, index) => textOfItem(message) !== texts[index]);
  return isMasked ? { hookyard: { masked: texts } } : undefined;
}

export function withNote<Part extends { type: string }>(part: Part, note: Metadata): Part {
  if (!note) return part;
  const { providerMetadata } = part as { providerMetadata?: Metadata };
  // In a stream, a later piece's metadata takes the place of the first's.
  const carriesNote = providerMetadata !== undefined || OPENINGS.includes(part.type);
  return carriesNote ? { ...part, providerMetadata: { ...providerMetadata, ...note } } : part;
}

export function applyNotes(messages: readonly ModelMessage[]): ModelMessage[] {
  const masked = [...messages];
  let questions: number[] = [];
  for (const [index, message] of messages.entries()) {
    if (message.role === "user") questions = messages[index - 1]?.role === "user" ? [...questions, index] : [index];
    if (message.role !== "assistant") continue;

    const texts = message.content.map((part) => part.providerOptions?.hookyard?.masked).find(Array.isArray) ?? [];
    // From the end, since an app may have cut the start of its history.
    for (const [back, at] of questions.toReversed().entries()) {
      const text = texts.at(-1 - back);
      if (typeof text === "string") masked[at] = withText(messages[at] as ModelMessage, text);
    }
  }
  return masked;
}
