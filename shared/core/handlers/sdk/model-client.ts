import Anthropic, { type Middleware } from "@anthropic-ai/sdk";
import { messageOf } from "../../../protocol/errors.ts";
import type { ModelSettings } from "../../../protocol/model.ts";
import { REDACTED } from "../../../protocol/redacted.ts";
import { cached } from "../../../util/cached.ts";
import { type Clock, pause } from "../../../util/clock.ts";
import { ellipsize } from "../../../util/text.ts";
import { HandlerError } from "../handler-error.ts";
import type { RequestGuard } from "./requests.ts";

const ANTHROPIC_URL = "https://api.anthropic.com";
/** As many as the SDK makes. */
const MAX_RETRIES = 2;
const PASSING_ERRORS = new Set(["overloaded_error", "api_error", "rate_limit_error", "timeout_error"]);

/** A client holds no connection, so requests can share it, and making one builds every resource of the API. */
const clients = new WeakMap<ModelSettings, Anthropic>();

export interface Sending {
  settings: ModelSettings;
  guard: RequestGuard;
  /** In place of the global `fetch`. It is the same for every call with these settings. */
  send: typeof fetch | undefined;
  clock: Clock;
  signal: AbortSignal;
  remainingMs(): number;
}

/** One Messages call, tried again where the API's trouble may pass. Throws a `HandlerError`. */
export async function sendMessages(
  params: Anthropic.MessageStreamParams,
  sending: Sending,
): Promise<Anthropic.Message> {
  const { settings, clock, signal, remainingMs } = sending;
  const client = cached(clients, settings, () => newClient(sending));

  for (let retries = 0; ; retries++) {
    try {
      return await streamMessage(client, params, sending);
    } catch (error) {
      const waitMs = retryWaitMs(retries);
      if (!failedInStream(error) || retries === MAX_RETRIES || waitMs >= remainingMs()) {
        throw HandlerError.within(error) ?? explain(error, new URL(client.baseURL).origin, settings.apiKey);
      }
      await pause(clock, waitMs, signal);
    }
  }
}

/** The SDK retries by status alone, so it misses the same trouble when that comes as an event after a 200. */
function failedInStream(error: unknown): boolean {
  return (
    error instanceof Anthropic.APIError && error.status === undefined && PASSING_ERRORS.has(error.error?.error?.type)
  );
}

/** The longest that the SDK waits, unless the server asks for more. */
function retryWaitMs(retries: number): number {
  return 500 * 2 ** retries;
}

/** Streamed because the headers then come at once, which frees one of the six connections that Cloudflare allows. */
async function streamMessage(
  client: Anthropic,
  params: Anthropic.MessageStreamParams,
  sending: Sending,
): Promise<Anthropic.Message> {
  const { signal } = sending;

  // Some proxies answer in one piece whatever they are asked for. Their verdict counts too.
  let whole: Anthropic.Message | undefined;
  const takeWhole: Middleware = async (request, next) => {
    const response = await next(request);
    if (!response.ok || !response.headers.get("content-type")?.includes("json")) return response;
    whole = (await response.json().catch(() => undefined)) as Anthropic.Message | undefined;
    return new Response("");
  };

  try {
    return await client.messages
      .stream(params, { signal, middleware: [takeWhole, eachAttempt(sending)] })
      .finalMessage();
  } catch (error) {
    if (Array.isArray(whole?.content) && whole.usage) return whole;
    throw error;
  }
}

/** The URL and the key are always given, since the SDK would otherwise look in the Worker's own environment. */
function newClient({ settings: { baseUrl = ANTHROPIC_URL, apiKey }, send }: Sending): Anthropic {
  return new Anthropic({
    // The SDK adds `/v1` itself, and other SDKs have taught people to write it.
    baseURL: baseUrl.replace(/\/v1\/?$/, ""),
    apiKey,
    // The SDK sends a bearer token, and many a proxy still reads only the older header.
    defaultHeaders: baseUrl.startsWith(ANTHROPIC_URL) ? undefined : { "x-api-key": apiKey },
    fetch: send,
    openTelemetry: false,
    logLevel: "off",
  });
}

/** Calls off a retry that could only end in the hook's timeout, so that the API's own error is the cause on record. */
function eachAttempt({ guard, remainingMs }: Sending): Middleware {
  let attempts = 0;

  return async (request, next) => {
    const response = await guard(request, (changes) => next({ ...request, ...changes }));
    const waitMs = Number(response.headers.get("retry-after")) * 1000 || retryWaitMs(attempts);
    attempts++;
    if (response.ok || waitMs < remainingMs()) return response;

    const last = new Response(response.body, response);
    last.headers.set("x-should-retry", "false");
    return last;
  };
}

function explain(error: unknown, origin: string, apiKey: string): HandlerError {
  if (error instanceof Anthropic.APIConnectionError) {
    return new HandlerError("unreachable", `The model API at ${origin} could not be reached.`);
  }
  if (!(error instanceof Anthropic.APIError)) {
    const advice = "Check that baseUrl leads to a Messages API.";
    return new HandlerError("model_error", `${origin} sent no whole message. ${advice}`);
  }

  const { status } = error;
  // Proxies quote the key that they refuse.
  const detail = ellipsize(String(error.error?.error?.message ?? messageOf(error)).replaceAll(apiKey, REDACTED), 500);
  const isTooLarge = status === 413 || (status === 400 && /too long|context (?:window|limit)/i.test(detail));
  const fault = isTooLarge ? "The event is too large for the model" : `The model API answered ${status ?? "an error"}`;
  return new HandlerError("model_error", `${fault}: ${detail}`, status);
}
