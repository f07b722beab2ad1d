import { turnOf } from "../../../shared/core/formats/agentheya/context.ts";
import type { Gates } from "./events.ts";
import { applyToRequest, type ModelRequest } from "./prompt.ts";
import type { ModelReply, Query } from "./query.ts";

/** Calls the model. A call that streams passes each piece of text to `onText`, and not to the user. */
export type ModelCall<Request, Reply> = (request: Request, onText: (text: string) => void) => PromiseLike<Reply>;

export interface ModelOptions {
  /** Gets the text that the user may see: as it streams if no hook can replace it, and otherwise once it is judged. */
  onText?: (text: string) => void;
}

/** What a wrapped model needs of its conversation. */
export interface ModelHost {
  protectedPrompt: string | undefined;
  begin(request: ModelRequest, fields: Gates["pre_query"] | undefined): Promise<Query>;
  /** Returns the text to show. */
  end(query: Query, text: string): Promise<string>;
  failed(error: unknown): void;
  /** The queries that wait for tool results. */
  openQueries: Set<Query>;
}

export function wrapModel<Request extends ModelRequest, Reply extends ModelReply>(
  call: ModelCall<Request, Reply>,
  { onText }: ModelOptions,
  host: ModelHost,
): (request: Request, fields?: Gates["pre_query"]) => Promise<Reply> {
  return async (request, fields) => {
    const { query, judged } = resume(request, host.openQueries) ?? {
      query: await host.begin(request, fields),
      judged: request.messages.length,
    };
    const { verdict } = query;

    let streamed = false;
    const stream = (text: string): void => {
      if (!verdict.mayStream) return;
      streamed = true;
      onText?.(text);
    };

    let reply: Reply;
    try {
      const whole = { ...request, messages: request.messages.map((message) => query.restore(message)) };
      reply = await call(applyToRequest(whole, verdict, { judged, protectedPrompt: host.protectedPrompt }), stream);
    } catch (error) {
      host.failed(error);
      throw error;
    }
    if (!Array.isArray(reply?.content)) {
      throw new TypeError(
        "A wrapped model call must return the finished message. For a stream, return finalMessage().",
      );
    }

    const written = textOf(reply);
    if (query.record(reply) === "wants_tools") {
      host.openQueries.add(query);
      // `post_query` sees only the last reply, so text beside a tool call would get past a hook that waits there.
      if (!verdict.mayStream) return { ...reply, content: reply.content.filter(({ type }) => type !== "text") };
      if (written && !streamed) onText?.(written);
      return reply;
    }

    host.openQueries.delete(query);
    const text = await host.end(query, written);
    if (!streamed || text !== written) onText?.(text);
    return text === written ? reply : withText(reply, text);
  };
}

export function textOf({ content }: Pick<ModelReply, "content">): string {
  return content.map(({ type, text }) => (type === "text" ? text : "")).join("");
}

/** The fields of `pre_query` that a request shows. */
export function describeRequest({ system, model, tools = [] }: ModelRequest): Gates["pre_query"] {
  return {
    system_prompt: turnOf({ role: "system", content: system ?? "" }).text,
    sections_used: [],
    retrieval_hits_count: 0,
    tool_names: tools.flatMap((tool) => ("name" in tool ? String(tool.name) : [])),
    model,
  };
}

/**
 * A request that brings tool results goes on under the verdict that its query began with.
 * Asked again, a hook's `messages_override` would wipe those results, and the model would call the tool forever.
 */
function resume({ messages }: ModelRequest, open: Set<Query>): { query: Query; judged: number } | undefined {
  const last = messages.at(-1)?.content ?? "";
  if (typeof last === "string" || !last.some(({ type }) => type === "tool_result")) return undefined;

  const round = messages.findLast(({ role }) => role === "assistant");
  const query = round && [...open].findLast((candidate) => candidate.wrote(round));
  return query && { query, judged: messages.findIndex((message) => query.wrote(message)) };
}

/** Thinking, citations and parsed output go with the text that was replaced, since they would give it away. */
function withText<Reply extends ModelReply>(reply: Reply, text: string): Reply {
  const content = [{ type: "text", text, citations: null }];
  return { ...reply, content, ...("parsed_output" in reply && { parsed_output: null }) };
}
