import type { IncomingHttpHeaders, IncomingMessage } from "node:http";
import { text } from "node:stream/consumers";
import type { ErrorBody, Finding } from "../../shared/protocol/errors.ts";
import type { Page } from "../../shared/protocol/page.ts";
import { currentProfile, type Profile } from "./profile.ts";
import { agentFor, proxyFor, USER_AGENT } from "./proxy.ts";

const DEFAULT_TIMEOUT_MS = 60_000;

/** Members that are `undefined` are left out. */
export type Query = Record<string, string | number | boolean | undefined>;

export interface RequestOptions {
  query?: Query;
  /** Text and bytes are sent as they are, and anything else as JSON. */
  body?: unknown;
  headers?: Record<string, string>;
  timeoutMs?: number;
}

export interface Reply {
  status: number;
  headers: IncomingHttpHeaders;
  text: string;
}

/** The gateway answered, and refused. */
export class ApiError extends Error {
  readonly status: number;
  readonly code: string;
  readonly details: Finding[];

  constructor(status: number, { code, message, details = [] }: ErrorBody["error"]) {
    super(message);
    this.status = status;
    this.code = code;
    this.details = details;
  }
}

/** A client of the REST API. It is built on `node:http`, since loading `fetch` costs a command more than its request. */
export class Api {
  constructor(readonly profile: Profile = currentProfile()) {}

  get<T>(path: string, query?: Query): Promise<T> {
    return this.json("GET", path, { query });
  }

  post<T>(path: string, body?: unknown, query?: Query): Promise<T> {
    return this.json("POST", path, { body, query });
  }

  put<T>(path: string, body: unknown): Promise<T> {
    return this.json("PUT", path, { body });
  }

  patch<T>(path: string, body: unknown): Promise<T> {
    return this.json("PATCH", path, { body });
  }

  delete<T = void>(path: string, query?: Query): Promise<T> {
    return this.json("DELETE", path, { query });
  }

  /** A list's items, from as many pages as it takes to reach its end or `max`. */
  async list<T>(path: string, query: Query = {}, max = Number.POSITIVE_INFINITY): Promise<T[]> {
    const items: T[] = [];
    let cursor: string | undefined;
    do {
      const page: Page<T> = await this.get(path, { limit: Math.min(max - items.length, 1000), ...query, cursor });
      items.push(...page.data);
      cursor = page.nextCursor;
    } while (cursor !== undefined && items.length < max);
    return items.slice(0, max);
  }

  async json<T>(method: string, path: string, options?: RequestOptions): Promise<T> {
    const reply = await this.request(method, path, options);
    try {
      return reply.text === "" ? (undefined as T) : JSON.parse(reply.text);
    } catch {
      throw new ApiError(reply.status, this.#notAGateway(reply));
    }
  }

  /** Throws an `ApiError` unless the status is 2xx. */
  async request(method: string, path: string, options?: RequestOptions): Promise<Reply> {
    const reply = await this.exchange(method, path, options);
    if (reply.status >= 200 && reply.status < 300) return reply;
    throw new ApiError(reply.status, errorIn(reply.text) ?? this.#notAGateway(reply));
  }

  /** Returns the reply whatever its status. */
  async exchange(method: string, path: string, options: RequestOptions = {}): Promise<Reply> {
    const { query = {}, body, timeoutMs = DEFAULT_TIMEOUT_MS } = options;
    const url = new URL(this.profile.url + path);
    for (const [name, value] of Object.entries(query)) {
      if (value !== undefined) url.searchParams.set(name, String(value));
    }

    const payload = typeof body === "string" || body instanceof Uint8Array ? body : JSON.stringify(body);
    const headers = {
      "user-agent": USER_AGENT,
      authorization: `Bearer ${this.profile.key}`,
      ...(payload !== undefined && {
        "content-type": "application/json",
        "content-length": Buffer.byteLength(payload),
      }),
      ...options.headers,
    };

    const { request } = await (url.protocol === "https:" ? import("node:https") : import("node:http"));
    const agent = agentFor(url);
    const signal = AbortSignal.timeout(timeoutMs);
    try {
      const response = await new Promise<IncomingMessage>((resolve, reject) => {
        // A connection of its own: workerd closes idle ones unannounced, and a write is not safe to send again.
        request(url, { method, headers, signal, agent }, resolve).on("error", reject).end(payload);
      });
      return { status: response.statusCode ?? 0, headers: response.headers, text: await text(response) };
    } catch (error) {
      const { code, message } = error as NodeJS.ErrnoException;
      const cause = signal.aborted ? `no answer in ${timeoutMs / 1000} s` : (code ?? message);
      const advice = agent ? "Check the proxy, or list the gateway in NO_PROXY." : 'Is "hookyard serve" running?';
      throw new Error(`Cannot reach the gateway at ${this.#route} (${cause}). ${advice}`);
    }
  }

  /** For messages, so without the proxy's password. */
  get #route(): string {
    const proxy = proxyFor(this.profile.url);
    return proxy ? `${this.profile.url} through the proxy ${proxy.origin}` : this.profile.url;
  }

  #notAGateway({ status }: Reply): ErrorBody["error"] {
    const message = `${this.#route} answered ${status}, but not as a Hookyard gateway does. Check the URL.`;
    return { code: "bad_reply", message };
  }
}

function errorIn(body: string): ErrorBody["error"] | undefined {
  try {
    const { error } = JSON.parse(body);
    return typeof error.message === "string" ? error : undefined;
  } catch {
    return undefined;
  }
}
