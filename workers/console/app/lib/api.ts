import type { Arguments, Method, Output, Path } from "#api";
import { fillPath, type PathInput } from "../../../../shared/protocol/api-path.ts";
import type { ErrorBody, Finding } from "../../../../shared/protocol/errors.ts";
import type { ChangesSince } from "../../../../shared/protocol/version.ts";
import { credentials, forgetSignIns } from "./sign-ins.ts";
import { Store } from "./store.ts";

interface RequestOptions {
  /** The version of the configuration that the user was looking at. */
  version?: number;
  key?: string;
  headers?: Record<string, string>;
  signal?: AbortSignal;
}

type AnyRequest = RequestOptions & PathInput & { json?: unknown; body?: string | Blob };

export interface Versioned<T> {
  data: T;
  version?: number;
}

export class ApiError extends Error {
  constructor(
    readonly code: string,
    message: string,
    readonly details: Finding[] = [],
  ) {
    super(message);
  }
}

/** Someone else has changed what a write was about to change, so it was not made. */
export class Conflict extends Error {
  constructor(readonly missed: ChangesSince) {
    super("This was changed after you opened it.");
  }
}

/** The gateway gives up on a write after a minute. */
const WRITE_TIMEOUT_MS = 70_000;

/** Rises when the console has changed something, so that whatever is on screen loads again. */
export const changeCount = new Store(0);

/** Sends to any path, as an event needs, and returns the response whatever its status. */
export async function exchange(method: Method, path: string, options: AnyRequest = {}): Promise<Response> {
  const { json, body = JSON.stringify(json), version, signal, key = credentials.value.key } = options;
  if (!/^[!-~]+$/.test(key ?? "")) {
    throw new ApiError("unauthorized", "That is not a key. Copy it again, with nothing around it.");
  }

  const headers = {
    ...options.headers,
    authorization: `Bearer ${key}`,
    ...(version !== undefined && { "if-match": `"${version}"` }),
  };
  return fetch(fillPath(path, options), { method, headers, signal, body, cache: "no-store" }).catch(noAnswer);
}

function noAnswer(): never {
  throw new ApiError("unreachable", "The gateway did not answer. Check that it is running and that you are online.");
}

export function request<M extends Method, P extends Path<M>>(
  method: M,
  path: P,
  ...[options]: Arguments<M, P, RequestOptions>
): Promise<Versioned<Output<M, P>>> {
  return send(method, path, options as AnyRequest);
}

/** `request` without its checks, for functions that have checked the path themselves. */
export async function send<T>(method: Method, path: string, options: AnyRequest = {}): Promise<Versioned<T>> {
  const { key = credentials.value.key } = options;
  const response = await exchange(method, path, options);
  if (!response.ok) {
    const error = await errorOf(response);
    if (response.status === 401 && key && key === credentials.value.key)
      forgetSignIns([key], `You were signed out. ${error.message}`);
    throw error;
  }

  // Cloudflare weakens an ETag when it compresses the response.
  const version = response.headers.get("etag")?.match(/\d+/)?.[0];
  const data = response.status === 204 ? undefined : await response.json().catch(noAnswer);
  return { data, version: version === undefined ? undefined : Number(version) };
}

export async function get<P extends Path<"GET">>(
  path: P,
  ...[options]: Arguments<"GET", P, RequestOptions>
): Promise<Output<"GET", P>> {
  return (await send<Output<"GET", P>>("GET", path, options as AnyRequest)).data;
}

/** For each version that this tab wrote on top of, the version that came of it. */
const ownSteps = new Map<number, number>();
let lastWrite: Promise<unknown> = Promise.resolve();

credentials.listeners.add(() => ownSteps.clear());

/**
 * Writes go one at a time, so that two quick clicks are not taken for two editors. With a `version`, it throws a
 * `Conflict` if someone else has changed this very item since. Their changes to anything else do not hold it up.
 */
export function write<M extends Method, P extends Path<M>>(
  method: M,
  path: P,
  ...[given]: Arguments<M, P, RequestOptions>
): Promise<Output<M, P>> {
  const options = { key: credentials.value.key, ...given } as AnyRequest;
  const result = lastWrite.then(() => writeOnLatest<Output<M, P>>(method, path, options));

  const settled: Promise<unknown> = Promise.allSettled([result]).then(() => {
    if (lastWrite === settled) changeCount.set(changeCount.value + 1);
  });
  lastWrite = settled;
  return result;
}

async function writeOnLatest<T>(method: Method, path: string, options: AnyRequest): Promise<T> {
  const base = afterOwnSteps(options.version);
  try {
    const signal = AbortSignal.timeout(WRITE_TIMEOUT_MS);
    const { data, version } = await send<T>(method, path, { signal, ...options, version: base });
    if (base !== undefined && version !== undefined && version > base) ownSteps.set(base, version);
    return data;
  } catch (error) {
    if (hasCode(error, "unreachable", "bad_reply")) {
      throw new ApiError("unreachable", "No answer came from the gateway, so this may or may not have been done.");
    }
    if (base === undefined || !hasCode(error, "version_conflict", "not_found")) throw error;

    const missed = await changesSince(base, itemOf(path, options));
    if (method === "DELETE" && missed.changes.some(({ kind }) => kind === "removed")) return undefined as T;
    if (isByOthers(missed)) throw new Conflict(missed);
    if (hasCode(error, "not_found")) throw error;
    return writeOnLatest(method, path, { ...options, version: missed.version });
  }
}

function afterOwnSteps(version: number | undefined): number | undefined {
  return version !== undefined && ownSteps.has(version) ? afterOwnSteps(ownSteps.get(version)) : version;
}

function changesSince(since: number, item: string | undefined): Promise<ChangesSince> {
  return get("/v1/changes", { query: { since: String(since), item } });
}

function isByOthers({ isKnown, changes, versions }: ChangesSince): boolean {
  const own = new Set(ownSteps.values());
  return !isKnown || (changes.length > 0 && versions.some(({ version }) => !own.has(version)));
}

/** The item that a path writes to. An import or a rollback has none, since it can change anything. */
function itemOf(path: string, { param }: PathInput): string | undefined {
  const items: Record<string, string> = {
    "/v1/hooks/:id": `hooks/${param?.id}`,
    "/v1/hooks/reorder": "hooks",
    "/v1/mcp-servers/:name": `mcpServers/${param?.name}`,
    "/v1/settings": "settings",
    "/v1/model": "model",
    "/v1/inbound": "inbound",
  };
  return items[path];
}

/** `crypto.randomUUID` exists only over https. */
export function newIdempotencyKey(): string {
  return crypto.getRandomValues(new Uint32Array(4)).join("-");
}

/** For `catch`, where an item that does not exist is an answer. */
export function ignoreNotFound(error: unknown): undefined {
  if (!hasCode(error, "not_found")) throw error;
}

export function hasCode(error: unknown, ...codes: string[]): boolean {
  return error instanceof ApiError && codes.includes(error.code);
}

/** Whether the same request may work later, as after a restart. */
export function isPassing(error: unknown): boolean {
  return hasCode(error, "unreachable", "unavailable", "bad_reply");
}

async function errorOf(response: Response): Promise<ApiError> {
  // A proxy in front of the gateway answers in its own way.
  const { error }: Partial<ErrorBody> = await response.json().catch(() => ({}));
  return error?.message
    ? new ApiError(error.code, error.message, error.details)
    : new ApiError("bad_reply", `The gateway answered with status ${response.status}. Try again.`);
}
