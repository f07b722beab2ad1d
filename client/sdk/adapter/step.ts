import type { Conversation } from "../agent/conversation.ts";
import { Blocked } from "../agent/errors.ts";
import type { Form, Item } from "../agent/form.ts";
import type { Prompt } from "../agent/prompt.ts";
import type { Reply, Round } from "../agent/round.ts";

export interface StepRequest<Own extends Item> extends Prompt<Own> {
  /** The caller waits for structured data or a certain tool, so a block cannot take the form of a reply. */
  needsData: boolean;
  /** The provider holds the earlier messages. */
  continuesStored?: boolean;
  signal: AbortSignal | undefined;
}

/** The steps whose model failed, by their last message. A framework's retry brings the very same object. */
const failedSteps = new WeakMap<Item, unknown>();

/**
 * One call that a framework makes to its model, under `on_user_message`, `pre_query` and `post_query`.
 * The framework owns the loop, so a block becomes the assistant's reply, which ends it.
 */
export class Step<Own extends Item, Part> {
  /** If it is set from the start, the model must not be called. */
  blocked: Blocked | undefined;
  /** What the model gets. */
  prompt: Pick<Prompt<Own>, "system" | "messages"> = { messages: [] };
  /** The request's messages as `on_user_message` left them. */
  masked: readonly Own[] = [];
  #round: Round<Own, Part> | undefined;

  static async begin<Own extends Item, Part>(
    chat: Conversation,
    form: Form<Own, Part>,
    request: StepRequest<Own>,
  ): Promise<Step<Own, Part>> {
    const last = request.messages.at(-1) ?? {};
    const retried = failedSteps.get(last) as Step<Own, Part> | undefined;
    if (retried && failedSteps.delete(last)) return retried;

    const step = new Step(form, request);
    try {
      step.masked = await chat.admit(form, request.messages, request.signal);
      const prompt = { ...request, messages: step.masked };
      step.#round = await chat.round(form, prompt, undefined, request.signal);
      step.prompt = step.#round.rewrite(prompt, request);
    } catch (error) {
      step.#stop(error);
    }
    return step;
  }

  private constructor(
    private readonly form: Form<Own, Part>,
    private readonly request: StepRequest<Own>,
  ) {}

  get mayStream(): boolean {
    return this.#round?.mayStream === true;
  }

  /** Returns the parts that the framework may see, which are `reply.parts` itself if that is all of them. */
  async finish(reply: Reply<Part>): Promise<readonly Part[]> {
    try {
      if (this.#round) return await this.#round.finish(reply);
    } catch (error) {
      this.#stop(error);
    }
    return [this.form.textPart(this.blocked?.message ?? "")];
  }

  /** Reports the model's error, and throws it on. */
  readonly fail = (error: unknown): never => {
    this.report(error);
    throw error;
  };

  report(error: unknown): void {
    failedSteps.set(this.request.messages.at(-1) ?? {}, this);
    this.#round?.failed(error);
  }

  #stop(error: unknown): void {
    if (!(error instanceof Blocked) || this.request.needsData) throw error;
    this.blocked = error;
  }
}
