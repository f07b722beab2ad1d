import { proxiedFetch } from "../../base/proxy.ts";
import { Blocked, type SendError } from "./errors.ts";
import type { GateEvent, NoticeEvent, Verdict } from "./events.ts";
import { NoticeQueue } from "./notice-queue.ts";
import type { HookyardOptions } from "./options.ts";
import { type Endpoint, encode, LONGEST_TIMER_MS, post } from "./transport.ts";

const GATE_TIMEOUT_MS = 65_000;
const RETRY_FOR_MS = 300_000;
const BLOCK_MESSAGE = "Sorry, I can't help with that.";
const FAILURE_MESSAGE = "Sorry, something went wrong on our side. Please try again in a moment.";

/** One agent's line to the gateway, with its failure policy. */
export class Gateway {
  readonly notices: NoticeQueue;
  readonly #endpoint: Endpoint;

  constructor(readonly options: HookyardOptions) {
    this.#endpoint = endpointOf(options);
    this.notices = new NoticeQueue(this.#endpoint, options.retryForMs ?? RETRY_FOR_MS, (error) => this.#report(error));
  }

  /** Never rejects. It does not retry, because that would run the hooks again while a customer waits. */
  async ask(event: GateEvent, fields: object): Promise<Verdict> {
    const { onFailure } = this.options;
    const timeoutMs = Math.min(this.options.timeoutMs ?? GATE_TIMEOUT_MS, LONGEST_TIMER_MS);
    try {
      const body = this.#encode(event, fields);
      return await post(this.#endpoint, { event, body, timeoutMs, idempotencyKey: crypto.randomUUID() });
    } catch (thrown) {
      const error = thrown as SendError;
      this.#report(error);

      const policy = typeof onFailure === "object" ? onFailure[event] : onFailure;
      if (policy === "continue") return { decision: "continue" };
      return { decision: "block", error: { code: error.code, message: error.message } };
    }
  }

  tell(event: NoticeEvent, fields: object, sessionId?: string): void {
    this.notices.add(sessionId, event, () => this.#encode(event, fields));
  }

  blocked(event: GateEvent, verdict: Verdict): Blocked {
    const { failureMessage = FAILURE_MESSAGE, blockMessage = BLOCK_MESSAGE } = this.options;
    return new Blocked(verdict.block_message ?? (verdict.error ? failureMessage : blockMessage), event, verdict);
  }

  #encode(event: string, fields: object): string {
    const { agentId, agentName = agentId, userId } = this.options;
    const common = { event, agent_id: agentId, agent_name: agentName, user_id: userId, ts: new Date().toISOString() };
    // A webhook's fields are often passed along whole, and must not be able to name another agent or owner.
    return encode(event, { ...fields, ...common });
  }

  #report(error: SendError): void {
    try {
      if (this.options.onError) this.options.onError(error);
      else console.error(error.message);
    } catch (thrown) {
      // A listener that throws must not stop the events that wait behind this one.
      console.error(thrown);
    }
  }
}

function endpointOf(options: HookyardOptions): Endpoint {
  const env = globalThis.process?.env ?? {};
  const url = (options.url ?? env.HOOKYARD_URL)?.trim().replace(/\/$/, "");
  const key = (options.key ?? env.HOOKYARD_KEY)?.trim();

  if (!url || !/^https?:\/\//i.test(url)) {
    throw new TypeError("Hookyard needs the gateway's URL, with https:// or http://. Pass `url` or set HOOKYARD_URL.");
  }
  // `fetch` would quote a malformed key in its error, and so put it in the logs.
  if (!key || !/^[!-~]+$/.test(key)) {
    throw new TypeError("Hookyard needs an ingest key, with no spaces in it. Pass `key` or set HOOKYARD_KEY.");
  }
  return { url, key, fetch: options.fetch ?? proxiedFetch };
}
