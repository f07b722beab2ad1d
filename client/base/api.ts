import type { IncomingHttpHeaders, IncomingMessage } from "node:http";
import { text } from "node:stream/consumers";
import type { Arguments, Item, ListPath, Output, Path } from "#api";
import { fillPath, type PathInput } from "../../shared/protocol/api-path.ts";
import type { ErrorBody, Finding } from "../../shared/protocol/errors.ts";
import type { Page } from "../../shared/protocol/page.ts";
import { currentProfile, type Profile } from "./profile.ts";
import { isOnThisMachine, proxyFor, USER_AGENT } from "./proxy.ts";
import { keepConnection, takeConnection } from "./spare-connection.ts";

const DEFAULT_TIMEOUT_MS = 60_000;
const KEY_CHECK_TIMEOUT_MS = 10_000;

interface Options {
  headers?: Record<string, string>;
  timeoutMs?: number;
}

interface ApiRequest extends Options, PathInput {
  json?: unknown;
  /** Sent as it is, in place of `json`. */
  body?: string | Uint8Array;
}

interface ListRequest extends PathInput {
  max?: number;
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

  get<P extends Path<"GET">>(path: P, ...[request]: Arguments<"GET", P, Options>): Promise<Output<"GET", P>> {
    return this.#json("GET", path, request as ApiRequest);
  }

  post<P extends Path<"POST">>(path: P, ...[request]: Arguments<"POST", P, Options>): Promise<Output<"POST", P>> {
    return this.#json("POST", path, request as ApiRequest);
  }

  put<P extends Path<"PUT">>(path: P, ...[request]: Arguments<"PUT", P, Options>): Promise<Output<"PUT", P>> {
    return this.#json("PUT", path, request as ApiRequest);
  }

  patch<P extends Path<"PATCH">>(path: P, ...[request]: Arguments<"PATCH", P, Options>): Promise<Output<"PATCH", P>> {
    return this.#json("PATCH", path, request as ApiRequest);
  }

  delete<P extends Path<"DELETE">>(
    path: P,
    ...[request]: Arguments<"DELETE", P, Options>
  ): Promise<Output<"DELETE", P>> {
    return this.#json("DELETE", path, request as ApiRequest);
  }

  /** Whose the key is. Nothing if the gateway refuses it. */
  async whoAmI(): Promise<Output<"GET", "/v1/whoami"> | undefined> {
    try {
      return await this.get("/v1/whoami", { timeoutMs: KEY_CHECK_TIMEOUT_MS });
    } catch (error) {
      if (error instanceof ApiError && error.status === 401) return undefined;
      throw error;
    }
  }

  /** A list's items, from as many pages as it takes to reach its end or `max`. */
  async list<P extends ListPath>(path: P, ...[request]: Arguments<"GET", P, { max?: number }>): Promise<Item<P>[]> {
    const items: Item<P>[] = [];
    for await (const page of this.#pages<Item<P>>(path, request as ListRequest)) items.push(...page);
    return items;
  }

  /** The same a page at a time. The next is not asked for until this one has been used. */
  pages<P extends ListPath>(path: P, ...[request]: Arguments<"GET", P, { max?: number }>): AsyncGenerator<Item<P>[]> {
    return this.#pages(path, request as ListRequest);
  }

  /** Sends to any path, as an event needs. Throws an `ApiError` unless the status is 2xx. */
  async request(method: string, path: string, options?: ApiRequest): Promise<Reply> {
    const reply = await this.exchange(method, path, options);
    if (reply.status >= 200 && reply.status < 300) return reply;
    throw new ApiError(reply.status, errorIn(reply.text) ?? this.#notAGateway(reply));
  }

  /** Returns the reply whatever its status. */
  async exchange(method: string, path: string, options: ApiRequest = {}): Promise<Reply> {
    const { json, body: payload = JSON.stringify(json), timeoutMs = DEFAULT_TIMEOUT_MS } = options;
    const url = new URL(this.profile.url + fillPath(path, options));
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
    const agent = takeConnection(url);
    const signal = AbortSignal.timeout(timeoutMs);
    try {
      const response = await new Promise<IncomingMessage>((resolve, reject) => {
        request(url, { method, headers, signal, agent }, resolve).on("error", reject).end(payload);
      });
      const reply = { status: response.statusCode ?? 0, headers: response.headers, text: await text(response) };
      if (reply.status < 300) keepConnection(url, agent);
      return reply;
    } catch (error) {
      const { code, message } = error as NodeJS.ErrnoException;
      const cause = signal.aborted ? `no answer in ${timeoutMs / 1000} s` : (code ?? message);
      throw new Error(`Cannot reach the gateway at ${this.#route} (${cause}). ${adviceOnReaching(url)}`);
    }
  }

  /** For messages, so without the proxy's password. */
  get #route(): string {
    const proxy = proxyFor(this.profile.url);
    return proxy ? `${this.profile.url} through the proxy ${proxy.origin}` : this.profile.url;
  }

  async *#pages<T>(path: string, { max = Infinity, param, query }: ListRequest = {}): AsyncGenerator<T[]> {
    let left = max;
    let cursor: string | undefined;
    do {
      const limit = Math.min(left, 1000);
      const page: Page<T> = await this.#json("GET", path, { param, query: { limit, ...query, cursor } });
      yield page.data.slice(0, left);
      left -= page.data.length;
      cursor = page.nextCursor;
    } while (cursor !== undefined && left > 0);
  }

  async #json<T>(method: string, path: string, request?: ApiRequest): Promise<T> {
    const reply = await this.request(method, path, request);
    try {
      return reply.text === "" ? (undefined as T) : JSON.parse(reply.text);
    } catch {
      throw new ApiError(reply.status, this.#notAGateway(reply));
    }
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

function adviceOnReaching(url: URL): string {
  if (proxyFor(url)) return "Check the proxy, or list the gateway in NO_PROXY.";
  return isOnThisMachine(url) ? 'Is "hookyard serve" running?' : "Check your network, or ask whoever runs the gateway.";
}
