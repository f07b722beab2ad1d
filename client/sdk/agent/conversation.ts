import { boundContext, type Turn } from "../../../shared/core/formats/agentheya/context.ts";
import { unlessAborted } from "./abort.ts";
import { Blocked, messageOf, type TurnResult } from "./errors.ts";
import type { GateEvent, Gates, NoticeEvent, Notices, Verdict } from "./events.ts";
import { BLOCKED_TEXT, type Form, type Item, lastSaid, textOfItem } from "./form.ts";
import type { Gateway } from "./gateway.ts";
import { actOnInbound, type InboundHandlers, type InboundResult, type Tool } from "./inbound.ts";
import { Masks } from "./masks.ts";
import {
  callModel,
  MESSAGES_API,
  type ModelCall,
  type ModelOptions,
  type ModelReply,
  type ModelRequest,
} from "./model.ts";
import type { ConversationOptions } from "./options.ts";
import { describePrompt, type Prompt, turnsOf } from "./prompt.ts";
import { type Position, Query } from "./query.ts";
import { Round, resultIdsIn } from "./round.ts";

/** Lets `inbound` take plain and wrapped tools alike, and put each through its hooks once. */
const gatedTools = new WeakSet<Tool>();

/** One session of an agent with one customer. Its turns follow one another; a turn's tools may run in parallel. */
export class Conversation {
  readonly sessionId: string;
  readonly #gateway: Gateway;
  readonly #options: ConversationOptions;
  readonly #openQueries = new Set<Query>();
  readonly #masks = new Masks();
  /** The texts of this turn that need no `post_query`: those that have had it, and the messages of blocks. */
  readonly #judged = new Map<string, Blocked | undefined>();
  #position: Position;
  /** The customer's message as it was judged, until the query that answers it begins. */
  #unanswered: { text: string; llmCallId?: string | undefined; blocked?: Blocked } | undefined;
  #runningTools = 0;
  #lastError: unknown;

  /** Use `Hookyard.conversation`. */
  constructor(gateway: Gateway, options: ConversationOptions) {
    const { sessionId = crypto.randomUUID(), history = [], isNew = history.length === 0 } = options;
    this.sessionId = sessionId;
    this.#gateway = gateway;
    this.#options = options;
    this.#position = { context: boundContext(turnsOf(history)) };
    if (isNew) this.emit("on_conversation_start");
  }

  /**
   * Puts the customer's message to `on_user_message`, and runs the agent on what the hooks made of it. The agent's text
   * goes to `post_query`, unless a wrapper has put it there already. A block anywhere ends the turn.
   *
   * @example const { text } = await chat.turn(typed, (question) => answer(question));
   */
  async turn(
    query: string,
    agent: (query: string) => string | PromiseLike<string>,
    fields?: Partial<Gates["on_user_message"]>,
  ): Promise<TurnResult> {
    try {
      const text = await agent(await this.userMessage(query, fields));
      const blocked = this.#judged.get(text);
      if (blocked) throw blocked;
      return { text: !text || this.#judged.has(text) ? text : await this.afterQuery(text) };
    } catch (error) {
      if (error instanceof Blocked) return { text: error.message, blocked: error };
      this.#failed(error);
      throw error;
    }
  }

  /**
   * Runs `pre_query` before a query's first call, and `post_query` on the reply that ends it. Throws `Blocked`.
   *
   * @example const ask = chat.model((request: MessageCreateParamsNonStreaming) => anthropic.messages.create(request));
   */
  // biome-ignore lint/suspicious/noExplicitAny: a `request` without a type must fit whichever client it is passed to
  model<Request extends ModelRequest = any, Reply extends ModelReply = ModelReply>(
    call: ModelCall<Request, Reply>,
    options: ModelOptions = {},
  ): (request: Request, fields?: Gates["pre_query"]) => Promise<Reply> {
    return async (given, fields) => {
      const request = this.#masked(given);
      return callModel(call, request, await this.round(MESSAGES_API, request, fields), options);
    };
  }

  /**
   * Runs `pre_tool_call` and `post_tool_call` around a tool. A hook may give any JSON in place of its result, or of the
   * message of its error. Throws `Blocked`, whose message the model should get as the tool's error.
   * Once `signal` aborts, the tool does not start.
   *
   * @example const sendEmail = chat.tool("send_email", mailer.send);
   */
  tool<Args, Rest extends unknown[]>(
    tool: string,
    run: (args: Args, ...rest: Rest) => unknown,
    signal?: AbortSignal,
  ): (args: Args, ...rest: Rest) => Promise<unknown> {
    const gated = async (proposed: Args, ...rest: Rest): Promise<unknown> => {
      const before = await this.#pass("pre_tool_call", { tool, args: proposed ?? null }, signal);
      if (before.result_override !== undefined) return before.result_override;

      const args = before.args_override === undefined ? proposed : (before.args_override as Args);
      const judge = async (outcome: { result: unknown; is_error?: true }): Promise<unknown> =>
        (await this.#pass("post_tool_call", { tool, args: args ?? null, ...outcome }, signal)).result_transform;

      const result = await this.#runTool(() => run(args, ...rest)).catch(async (error) => {
        const told = await judge({ result: error instanceof Error ? error.message : (error ?? null), is_error: true });
        // The first error is not given as the cause, since it holds what the hook took out.
        throw told === undefined ? error : new Error(typeof told === "string" ? told : JSON.stringify(told));
      });
      const transformed = await judge({ result: result ?? null });
      return transformed === undefined ? result : transformed;
    };
    gatedTools.add(gated as unknown as Tool);
    return gated;
  }

  /** Takes an email or instant message through the inbound stage and its hooks, and does what they decide. */
  async inbound(message: Gates["on_inbound_message"], { agent, tools = {} }: InboundHandlers): Promise<InboundResult> {
    const verdict = await this.gate("on_inbound_message", { ...message, tool_names: Object.keys(tools) });
    const caller = { accessed_via: message.source, user_name: message.from };

    return actOnInbound(message, verdict, {
      blocked: () => this.#gateway.blocked("on_inbound_message", verdict),
      turn: (body) => this.turn(body, agent, caller),
      tool: (name) => {
        const run = Object.hasOwn(tools, name) ? tools[name] : undefined;
        return run && !gatedTools.has(run) ? this.tool(name, run) : run;
      },
    });
  }

  /** Sends an event that cannot block. It returns at once, and never throws. */
  emit<Event extends NoticeEvent>(event: Event, fields?: Notices[Event]): void {
    this.#gateway.tell(event, this.#withCommon(fields), this.sessionId);
  }

  end(fields?: Notices["on_conversation_end"]): void {
    this.emit("on_conversation_end", fields);
  }

  /** `on_user_message` by itself. Returns the text to answer and to keep, which a hook may have masked. Throws `Blocked`. */
  async userMessage(query: string, fields?: Partial<Gates["on_user_message"]>, signal?: AbortSignal): Promise<string> {
    const llmCallId = crypto.randomUUID();
    const { context } = this.#position;
    this.#position = { context, llmCallId };
    this.#unanswered = undefined;
    // An agent that runs as a tool gets a message too, and that starts no new turn.
    if (this.#runningTools === 0) {
      this.#openQueries.clear();
      this.#judged.clear();
    }

    const caller = {
      user_name: null,
      caller_user_id: this.#options.powerUserId ?? null,
      caller_ip: null,
      accessed_via: null,
    };
    this.#masks.set(query, BLOCKED_TEXT);
    const message = { ...caller, ...fields, query } as Gates["on_user_message"];
    const verdict = await this.#pass("on_user_message", message, signal);
    const text = verdict.query_override ?? query;

    this.#masks.set(query, text);
    this.#unanswered = { text, llmCallId };
    this.#position = { context: withTurn(context, "user", text), userMessage: text, llmCallId };
    return text;
  }

  /** `pre_query` by itself, for a model that `model` cannot wrap. Returns the request to send. Throws `Blocked`. */
  async beforeQuery<Request extends Prompt<Item>>(given: Request, fields?: Gates["pre_query"]): Promise<Request> {
    const request = this.#masked(given);
    const round = await this.round(MESSAGES_API, request as ModelRequest, fields);
    return { ...request, ...round.rewrite(request as ModelRequest) };
  }

  /** `post_query` by itself. Returns the text to show; show none of it before. Throws `Blocked`. */
  afterQuery(response: string, fields?: Gates["post_query"]): Promise<string> {
    return this.#endQuery(this.#position, response, fields);
  }

  /** Asks for a verdict and shows its `ui_message`. Applying the rest, a block included, is left to you. */
  async gate<Event extends GateEvent>(event: Event, fields: Gates[Event], signal?: AbortSignal): Promise<Verdict> {
    const verdict = await unlessAborted(this.#gateway.ask(event, this.#withCommon(fields)), signal);
    if (verdict.ui_message) await this.#options.onUiMessage?.(verdict.ui_message);
    return verdict;
  }

  /**
   * For adapters. Puts the customer's latest messages to `on_user_message`, unless they have been there, and returns
   * all the messages masked. A block is thrown by the next `round`.
   */
  async admit<Own extends Item>(
    form: Form<Own, unknown>,
    messages: readonly Own[],
    signal?: AbortSignal,
  ): Promise<readonly Own[]> {
    const { start, end } = lastSaid(messages);
    const known = this.#masked({ messages }).messages;
    const last = known[end - 1];
    if (!last || this.#queryAwaiting(form, messages) || textOfItem(last) === this.#unanswered?.text) return known;

    if (start > 0) this.#position = { context: boundContext(turnsOf(known.slice(0, start))) };
    const said = messages.slice(start, end).map(textOfItem);
    const unjudged = said.filter((text, index) => index === said.length - 1 || !this.#masks.has(text));
    try {
      for (const text of unjudged) await this.userMessage(text, undefined, signal);
    } catch (error) {
      if (!(error instanceof Blocked)) throw error;
      for (const text of unjudged) this.#masks.set(text, BLOCKED_TEXT);
      this.#unanswered = { text: BLOCKED_TEXT, blocked: error };
    }
    return this.#masks.apply(messages);
  }

  /**
   * For adapters. Runs `pre_query`, unless the request brings the tool results that a query waits for: asked again, a
   * hook's `messages_override` would wipe them. Throws `Blocked`.
   */
  async round<Own extends Item, Part>(
    form: Form<Own, Part>,
    prompt: Prompt<Own>,
    fields?: Gates["pre_query"],
    signal?: AbortSignal,
  ): Promise<Round<Own, Part>> {
    const query = this.#queryAwaiting(form, prompt.messages) ?? (await this.#beginQuery(prompt, fields, signal));
    return new Round(form, query, {
      protectedPrompt: this.#gateway.options.protectedPrompt,
      end: ({ position, summary }, text) => this.#endQuery(position, text, summary, signal),
      failed: (error) => {
        // A timeout aborts too, and is a failure.
        if (signal?.reason?.name !== "AbortError") this.#failed(error);
      },
      openQueries: this.#openQueries,
    });
  }

  async #pass<Event extends GateEvent>(event: Event, fields: Gates[Event], signal?: AbortSignal): Promise<Verdict> {
    const verdict = await this.gate(event, fields, signal);
    if (verdict.decision !== "block") return verdict;

    const blocked = this.#gateway.blocked(event, verdict);
    // A tool's block is for the model, whose reply may well repeat it.
    if (!event.endsWith("_tool_call")) this.#judged.set(blocked.message, blocked);
    throw blocked;
  }

  async #runTool(run: () => unknown): Promise<unknown> {
    const position = this.#position;
    this.#runningTools++;
    try {
      return await run();
    } finally {
      this.#runningTools--;
      // A question that the tool put to a wrapped model is no part of the talk with the customer.
      if (this.#openQueries.size > 0) this.#position = position;
    }
  }

  #masked<Request extends Prompt<Item>>(request: Request): Request {
    if (this.#unanswered) this.#masks.learnQuotes(request.messages);
    return { ...request, messages: this.#masks.apply(request.messages) };
  }

  #queryAwaiting<Own extends Item>(form: Form<Own, unknown>, messages: readonly Own[]): Query | undefined {
    const callIds = resultIdsIn(messages, form);
    return [...this.#openQueries].findLast((query) => query.madeAny(callIds));
  }

  async #beginQuery(
    prompt: Prompt<Item>,
    fields: Gates["pre_query"] | undefined,
    signal?: AbortSignal,
  ): Promise<Query> {
    const { llmCallId = crypto.randomUUID(), blocked } = this.#unanswered ?? {};
    this.#unanswered = undefined;
    if (blocked) throw blocked;

    const turns = turnsOf(prompt.messages);
    const userMessage = turns.findLast(({ role }) => role === "user")?.text ?? this.#position.userMessage;
    const position = { context: boundContext(turns), userMessage, llmCallId };
    this.#position = position;

    const verdict = await this.#pass("pre_query", { query: userMessage, ...describePrompt(prompt), ...fields }, signal);
    return new Query(verdict, position);
  }

  async #endQuery(
    position: Position,
    response: string,
    fields: Gates["post_query"] | undefined,
    signal?: AbortSignal,
  ): Promise<string> {
    this.#position = position;
    const own = { user_message: position.userMessage, agent_response: response, tool_calls: [], ...fields };
    const text = (await this.#pass("post_query", own, signal)).response_override ?? response;

    this.#unanswered = undefined;
    this.#judged.set(text, undefined);
    this.#position = { ...position, context: withTurn(position.context, "assistant", text) };
    return text;
  }

  /** A model's error passes through `model` and then `turn`, and is reported once. */
  #failed(error: unknown): void {
    if (error !== this.#lastError) this.emit("on_error", { error: messageOf(error) });
    this.#lastError = error;
  }

  #withCommon(fields: object | undefined): object {
    return {
      ...fields,
      session_id: this.sessionId,
      power_user_id: this.#options.powerUserId,
      llm_call_id: this.#position.llmCallId,
      messages_context: this.#position.context,
    };
  }
}

function withTurn(context: readonly Turn[], role: string, text: string): readonly Turn[] {
  return boundContext([...context, { role, text }]);
}
