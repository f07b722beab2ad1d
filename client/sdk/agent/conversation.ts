import { boundContext, type Turn, turnOf } from "../../../shared/core/formats/agentheya/context.ts";
import { Blocked, messageOf, type TurnResult } from "./errors.ts";
import type { GateEvent, Gates, Message, NoticeEvent, Notices, Verdict } from "./events.ts";
import type { Gateway } from "./gateway.ts";
import { actOnInbound, type InboundHandlers, type InboundResult, type Tool } from "./inbound.ts";
import { describeRequest, type ModelCall, type ModelOptions, wrapModel } from "./model.ts";
import type { ConversationOptions } from "./options.ts";
import { applyToRequest, type ModelRequest } from "./prompt.ts";
import { type ModelReply, type Position, Query } from "./query.ts";

/** Lets `inbound` take plain and wrapped tools alike, and put each through its hooks once. */
const gatedTools = new WeakSet<Tool>();

/** One session of an agent with one customer. Its turns follow one another; a turn's tools may run in parallel. */
export class Conversation {
  readonly sessionId: string;
  readonly #gateway: Gateway;
  readonly #options: ConversationOptions;
  readonly #openQueries = new Set<Query>();
  #position: Position;
  /** The `llm_call_id` of a customer's message, until the query that answers it takes it over. */
  #nextCallId: string | undefined;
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
   * Puts the customer's message to `on_user_message`, then runs the agent. A block anywhere in it ends the turn.
   *
   * @example const { text } = await chat.turn(line, () => answer(line));
   */
  async turn(
    query: string,
    agent: () => string | PromiseLike<string>,
    fields?: Partial<Gates["on_user_message"]>,
  ): Promise<TurnResult> {
    try {
      await this.userMessage(query, fields);
      return { text: await agent() };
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
  model<Request extends ModelRequest, Reply extends ModelReply>(
    call: ModelCall<Request, Reply>,
    options: ModelOptions = {},
  ): (request: Request, fields?: Gates["pre_query"]) => Promise<Reply> {
    return wrapModel(call, options, {
      protectedPrompt: this.#gateway.options.protectedPrompt,
      begin: (request, fields) => this.#beginQuery(request, fields),
      end: (query, text) => this.#endQuery(query.position, text, query.summary),
      failed: (error) => this.#failed(error),
      openQueries: this.#openQueries,
    });
  }

  /**
   * Runs `pre_tool_call` and `post_tool_call` around a tool. A hook may give any JSON in place of its result.
   * Throws `Blocked`, whose message the model should get as the tool's error.
   *
   * @example const sendEmail = chat.tool("send_email", mailer.send);
   */
  tool<Args, Rest extends unknown[]>(
    tool: string,
    run: (args: Args, ...rest: Rest) => unknown,
  ): (args: Args, ...rest: Rest) => Promise<unknown> {
    const gated = async (proposed: Args, ...rest: Rest): Promise<unknown> => {
      const position = this.#position;
      const before = await this.#pass("pre_tool_call", { tool, args: proposed ?? null });
      if (before.result_override !== undefined) return before.result_override;

      const args = before.args_override === undefined ? proposed : (before.args_override as Args);
      const result = await run(args, ...rest);

      // A question that the tool put to a wrapped model is no part of the talk with the customer.
      if (this.#openQueries.size > 0) this.#position = position;
      const after = await this.#pass("post_tool_call", { tool, args: args ?? null, result: result ?? null });
      return after.result_transform === undefined ? result : after.result_transform;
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
      turn: (body) => this.turn(body, () => agent(body), caller),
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

  /** `on_user_message` by itself, for an agent that does not use `turn`. Throws `Blocked`. */
  async userMessage(query: string, fields?: Partial<Gates["on_user_message"]>): Promise<void> {
    const llmCallId = crypto.randomUUID();
    const { context } = this.#position;
    this.#position = { context, llmCallId };
    this.#nextCallId = llmCallId;
    this.#openQueries.clear();

    const caller = {
      user_name: null,
      caller_user_id: this.#options.powerUserId ?? null,
      caller_ip: null,
      accessed_via: null,
    };
    await this.#pass("on_user_message", { ...caller, ...fields, query } as Gates["on_user_message"]);
    this.#position = { context: withTurn(context, "user", query), userMessage: query, llmCallId };
  }

  /** `pre_query` by itself, for a model that `model` cannot wrap. Returns the request to send. Throws `Blocked`. */
  async beforeQuery<Request extends ModelRequest>(request: Request, fields?: Gates["pre_query"]): Promise<Request> {
    const { protectedPrompt } = this.#gateway.options;
    const { verdict } = await this.#beginQuery(request, fields);
    return applyToRequest(request, verdict, { judged: request.messages.length, protectedPrompt });
  }

  /** `post_query` by itself. Returns the text to show; show none of it before. Throws `Blocked`. */
  afterQuery(response: string, fields?: Gates["post_query"]): Promise<string> {
    return this.#endQuery(this.#position, response, fields);
  }

  /** Asks for a verdict and shows its `ui_message`. Applying the rest, a block included, is left to you. */
  async gate<Event extends GateEvent>(event: Event, fields: Gates[Event]): Promise<Verdict> {
    const verdict = await this.#gateway.ask(event, this.#withCommon(fields));
    if (verdict.ui_message) await this.#options.onUiMessage?.(verdict.ui_message);
    return verdict;
  }

  async #pass<Event extends GateEvent>(event: Event, fields: Gates[Event]): Promise<Verdict> {
    const verdict = await this.gate(event, fields);
    if (verdict.decision === "block") throw this.#gateway.blocked(event, verdict);
    return verdict;
  }

  async #beginQuery(request: ModelRequest, fields: Gates["pre_query"] | undefined): Promise<Query> {
    const turns = turnsOf(request.messages);
    const userMessage = turns.findLast(({ role }) => role === "user")?.text ?? this.#position.userMessage;
    const position = { context: boundContext(turns), userMessage, llmCallId: this.#nextCallId ?? crypto.randomUUID() };
    this.#position = position;
    this.#nextCallId = undefined;

    const verdict = await this.#pass("pre_query", { query: userMessage, ...describeRequest(request), ...fields });
    return new Query(verdict, position);
  }

  async #endQuery(position: Position, response: string, fields: Gates["post_query"] | undefined): Promise<string> {
    this.#position = position;
    const own = { user_message: position.userMessage, agent_response: response, tool_calls: [], ...fields };
    const text = (await this.#pass("post_query", own)).response_override ?? response;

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

/** Tool calls and their results hold no text, and would crowd the talk out of five turns. */
function turnsOf(messages: readonly Message[]): Turn[] {
  return messages.map(turnOf).filter(({ text }) => text !== "");
}
