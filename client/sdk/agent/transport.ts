import { HEADER } from "../../../shared/protocol/headers.ts";
import { tryParseJson } from "../../../shared/util/text.ts";
import { USER_AGENT } from "../../base/proxy.ts";
import { messageOf, SendError } from "./errors.ts";
import type { Verdict } from "./events.ts";

/** A longer timer, such as one of `Infinity`, fires at once. */
export const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** No server closes a connection that has been idle for less. */
const SURELY_OPEN_MS = 1000;

let lastAnswerAtMs = 0;

export interface Endpoint {
  url: string;
  key: string;
  fetch: (url: string, init: RequestInit) => Promise<Response>;
}

export interface Attempt {
  event: string;
  body: string;
  timeoutMs: number;
  idempotencyKey: string;
}

export function encode(event: string, payload: object): string {
  try {
    return JSON.stringify(payload);
  } catch (error) {
    throw new SendError(event, "bad_event", `It cannot be written as JSON: ${messageOf(error)}`);
  }
}

/** Posts an event. Throws a `SendError` for anything but a verdict. */
export async function post(endpoint: Endpoint, attempt: Attempt): Promise<Verdict> {
  const { event } = attempt;
  const { response, text } = await exchange(endpoint, attempt);
  const answer: Partial<Verdict> = Object(tryParseJson(text));

  if (!response.ok) {
    const { status } = response;
    const retryAfterMs = Number(response.headers.get("retry-after")) * 1000 || 0;
    const mayPass = status === 408 || status === 429 || status >= 500;
    const reason = answer.error?.message ?? `${endpoint.url} answered with the status ${status}.`;
    throw new SendError(event, answer.error?.code ?? "bad_answer", reason, mayPass ? retryAfterMs : undefined);
  }
  // A proxy's page with the status 200 must not count as permission.
  if (answer.decision !== "continue" && answer.decision !== "block") {
    throw new SendError(event, "bad_answer", `The answer holds no decision. Is ${endpoint.url} a Hookyard gateway?`);
  }

  return {
    ...answer,
    decision: answer.decision,
    traceId: response.headers.get(HEADER.traceId) ?? undefined,
    mayStream: response.headers.get(HEADER.postQuery) === "none",
  };
}

async function exchange(endpoint: Endpoint, attempt: Attempt): Promise<{ response: Response; text: string }> {
  const { url, key, fetch } = endpoint;
  const { event, body, timeoutMs, idempotencyKey } = attempt;
  const controller = new AbortController();
  const timer = setTimeout(() => controller.abort(), timeoutMs);

  try {
    if (Date.now() - lastAnswerAtMs > SURELY_OPEN_MS) await noticeClosedConnections();
    const response = await fetch(`${url}/v1/events/agentheya/${event}`, {
      method: "POST",
      headers: {
        authorization: `Bearer ${key}`,
        "content-type": "application/json",
        "user-agent": USER_AGENT,
        [HEADER.timeoutMs]: String(timeoutMs),
        [HEADER.idempotencyKey]: idempotencyKey,
      },
      body,
      redirect: "manual",
      signal: controller.signal,
    });
    const text = await response.text();
    lastAnswerAtMs = Date.now();
    return { response, text };
  } catch (error) {
    if (controller.signal.aborted) throw new SendError(event, "timeout", `No answer within ${timeoutMs} ms.`, 0);
    const cause = messageOf((error instanceof Error && error.cause) || error);
    throw new SendError(event, "unreachable", `Could not reach ${url}: ${cause}`, 0);
  } finally {
    clearTimeout(timer);
  }
}

/**
 * A server closes idle connections. Node does not notice while a synchronous tool keeps it busy, and would send the
 * next request down a dead one. Sending it again is no cure, since a reset can also mean that the hooks have run.
 * Between two timers, the event loop has read its sockets at least once.
 */
async function noticeClosedConnections(): Promise<void> {
  for (let timers = 0; timers < 2; timers++) await new Promise((resolve) => setTimeout(resolve, 0));
}
