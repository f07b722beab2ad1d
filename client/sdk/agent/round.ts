import { type Form, type Item, isSystem, lastSaid, type Withheld } from "./form.ts";
import { type Prompt, rewriteMessages, rewriteSystem } from "./prompt.ts";
import type { Query } from "./query.ts";

/** What a round needs of its conversation. */
export interface RoundHost {
  protectedPrompt: string | undefined;
  /** Runs `post_query`, and returns the text to show. */
  end(query: Query, text: string): Promise<string>;
  failed(error: unknown): void;
  /** The queries that wait for tool results. */
  openQueries: Set<Query>;
}

export interface Reply<Part> {
  parts: readonly Part[];
  inputTokens?: number | undefined;
  outputTokens?: number | undefined;
  /** The model was stopped, so no tool that it asked for will run. */
  isCutOff?: boolean;
}

/** One call of a model under a query's verdict: what the model gets, and what the agent may see of its reply. */
export class Round<Own extends Item, Part> {
  constructor(
    private readonly form: Form<Own, Part>,
    private readonly query: Query,
    private readonly host: RoundHost,
  ) {}

  /** Whether the reply may be shown as it comes, because no hook can replace it. */
  get mayStream(): boolean {
    return this.query.verdict.mayStream === true;
  }

  /** With `continuesStored`, the provider holds the earlier messages, and so has had their rewrites. */
  rewrite(prompt: Prompt<Own>, { continuesStored = false } = {}): Pick<Prompt<Own>, "system" | "messages"> {
    const { form, query } = this;
    const hasResults = resultIdsIn(prompt.messages, form).length > 0;
    const split = hasResults ? lastSaid(prompt.messages).end : prompt.messages.length;

    // The model gets back what was withheld from the agent, so that it keeps its train of thought.
    let later = prompt.messages.slice(split);
    for (const withheld of query.withheld) later = form.restore(later, withheld as Withheld<Part>);

    const parts = { judged: prompt.messages.slice(0, split), later };
    const messages = hasResults && continuesStored ? prompt.messages : rewriteMessages(parts, query.verdict, form);
    return rewriteSystem({ system: prompt.system, messages }, query.verdict, this.host.protectedPrompt);
  }

  /** Returns the parts that the agent may see, which are `reply.parts` itself if that is all of them. Throws `Blocked`. */
  async finish({ parts, inputTokens = 0, outputTokens = 0, isCutOff }: Reply<Part>): Promise<readonly Part[]> {
    const { form, query, host } = this;
    query.inputTokens += inputTokens;
    query.outputTokens += outputTokens;

    const calls = isCutOff ? [] : parts.flatMap((part) => form.callIn(part) ?? []);
    if (calls[0]) {
      query.calls.push(...calls);
      host.openQueries.add(query);
      if (this.mayStream) return parts;

      // `post_query` sees only the last reply, so text beside a tool call would get past a hook that waits there.
      const withheld = parts.filter((part) => form.withoutProse(part) === undefined);
      if (withheld.length > 0) query.withheld.push({ callId: calls[0].id, parts: withheld, wholeReply: parts });
      return mapParts(parts, (part) => form.withoutProse(part));
    }

    host.openQueries.delete(query);
    const written = parts.map((part) => form.textIn(part) ?? "").join("");
    const text = await host.end(query, written);
    // Citations and the like go with a text that was replaced, since they would give it away.
    if (text !== written) return [form.textPart(text)];
    if (this.mayStream) return parts;
    // No hook has seen the model's reasoning.
    return mapParts(parts, (part) => (form.textIn(part) === undefined ? form.withoutProse(part) : part));
  }

  failed(error: unknown): void {
    this.host.failed(error);
  }
}

/** The ids of the tool calls whose results end these messages. */
export function resultIdsIn<Own extends Item>(
  items: readonly Own[],
  form: Pick<Form<Own, unknown>, "callIdsIn">,
): string[] {
  const last = items.findLast((item) => !isSystem(item));
  return last ? form.callIdsIn(last) : [];
}

function mapParts<Part>(parts: readonly Part[], show: (part: Part) => Part | undefined): readonly Part[] {
  const shown = parts.map(show);
  return shown.every((part, index) => part === parts[index]) ? parts : shown.filter((part) => part !== undefined);
}
