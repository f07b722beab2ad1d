import { findEvent } from "../../shared/core/formats/events.ts";
import { HEADER } from "../../shared/protocol/headers.ts";
import type { Hook, HookDefinition } from "../../shared/protocol/hook.ts";
import type { NewKey, Scope } from "../../shared/protocol/key.ts";
import type { Trace } from "../../shared/protocol/trace.ts";
import { LooseApi } from "./api.ts";
import { type CliOptions, runCli } from "./cli.ts";
import { PAYLOAD_NAMES, payload } from "./payloads.ts";
import { until } from "./wait.ts";

export interface CallOptions {
  key?: string;
  headers?: Record<string, string>;
  signal?: AbortSignal;
}

/** Calls the gateway and returns what came back, whatever the status. Text and bytes are sent as they are. */
export async function call(url: string, method: string, body?: unknown, { key, headers, signal }: CallOptions = {}) {
  const response = await fetch(url, {
    method,
    signal,
    redirect: "manual",
    headers: {
      // workerd closes an idle connection unannounced, and on a busy machine a request can meet that.
      connection: "close",
      ...(key && { authorization: `Bearer ${key}` }),
      ...(body !== undefined && { "content-type": "application/json" }),
      ...headers,
    },
    body: typeof body === "string" || body instanceof Uint8Array ? body : JSON.stringify(body),
  });

  const text = await response.text();
  const isJson = text !== "" && response.headers.get("content-type")?.includes("json");
  return {
    status: response.status,
    headers: response.headers,
    text,
    json: isJson ? JSON.parse(text) : undefined,
    traceId: response.headers.get(HEADER.traceId) as string,
  };
}

export class TestTenant {
  /** The REST API with the admin key. It returns parsed bodies and throws on an error status. */
  readonly api;
  /** Points the CLI at this tenant. */
  readonly env;
  #hooksMade = 0;

  constructor(
    readonly url: string,
    readonly id: string,
    readonly adminKey: string,
  ) {
    this.api = new LooseApi({ url, key: adminKey });
    this.env = { HOOKYARD_URL: url, HOOKYARD_KEY: adminKey };
  }

  /** Like `api`, but returns `{status, headers, text, json}` and never throws on a status. */
  request(method: string, path: string, body?: unknown, options?: CallOptions) {
    return call(this.url + path, method, body, { key: this.adminKey, ...options });
  }

  /** Creates a hook, on PreToolUse unless it says otherwise. */
  hook(hook: Partial<HookDefinition> & Pick<HookDefinition, "handler">) {
    return this.api.post<Hook>("/v1/hooks", { name: `hook-${++this.#hooksMade}`, event: "PreToolUse", ...hook });
  }

  async key(scope: Scope, device?: string) {
    return (await this.api.post<NewKey>("/v1/keys", { scope, device })).key;
  }

  /** Sends an event. Without a body it sends the recorded payload of that name. */
  send(event: string, body?: unknown, options?: CallOptions) {
    const name = event.replace(/\..*/, "");
    const sent = body ?? (PAYLOAD_NAMES.includes(event) ? payload(event) : {});
    return this.request("POST", `/v1/events/${findEvent(name)?.dialect ?? "claude-code"}/${name}`, sent, options);
  }

  /** Waits for an event's trace, which is written after the answer, and for it to pass `ready`. */
  trace(of: string | { traceId: string }, ready = (_: Trace) => true): Promise<Trace> {
    const id = typeof of === "string" ? of : of.traceId;
    return until(async () => {
      const { status, json } = await this.request("GET", `/v1/traces/${id}`);
      return status === 200 && ready(json) && json;
    }, `trace ${id}`);
  }

  /** Runs a command as this tenant's admin. */
  cli(args: string[], options?: CliOptions) {
    return runCli(args, { ...options, env: { ...this.env, ...options?.env } });
  }
}
