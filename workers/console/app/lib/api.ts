import type { Arguments, Method, Output, Path } from "#api";
import { fillPath, type PathInput } from "../../../../shared/protocol/api-path.ts";
import type { ErrorBody, Finding } from "../../../../shared/protocol/errors.ts";
import { credentials, signOut } from "./key.ts";
import { Store } from "./store.ts";

interface RequestOptions {
  /** The version of the configuration that the user was looking at. */
  version?: number;
  key?: string;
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

/** Rises when the console has changed something, so that whatever is on screen loads again. */
export const changeCount = new Store(0);

/** Sends to any path, as an event needs, and returns the response whatever its status. */
export async function exchange(method: Method, path: string, options: AnyRequest = {}): Promise<Response> {
  const { json, body = JSON.stringify(json), version, signal, key = credentials.value.key } = options;
  if (!/^[!-~]+$/.test(key ?? "")) {
    throw new ApiError("unauthorized", "That is not a key. Copy it again, with nothing around it.");
  }

  const headers = { authorization: `Bearer ${key}`, ...(version !== undefined && { "if-match": `"${version}"` }) };
  return fetch(fillPath(path, options), { method, headers, signal, body, cache: "no-store" }).catch(() => {
    throw new ApiError("unreachable", "The gateway did not answer. Check that it is running and that you are online.");
  });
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
      signOut(`You were signed out. ${error.message}`);
    throw error;
  }

  // Cloudflare weakens an ETag when it compresses the response.
  const version = response.headers.get("etag")?.match(/\d+/)?.[0];
  const data = response.status === 204 ? undefined : await response.json();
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

/** Writes go one at a time, so that two quick clicks are not taken for two editors. */
export function write<M extends Method, P extends Path<M>>(
  method: M,
  path: P,
  ...[given]: Arguments<M, P, RequestOptions>
): Promise<Output<M, P>> {
  const options = { ...given } as AnyRequest;
  const result = lastWrite.then(async () => {
    const base = afterOwnSteps(options.version);
    const { data, version } = await send<Output<M, P>>(method, path, { ...options, version: base });
    if (base !== undefined && version !== undefined && version > base) ownSteps.set(base, version);
    return data;
  });

  const settled: Promise<unknown> = Promise.allSettled([result]).then(() => {
    if (lastWrite === settled) changeCount.set(changeCount.value + 1);
  });
  lastWrite = settled;
  return result;
}

export function afterOwnSteps(version: number | undefined): number | undefined {
  return version !== undefined && ownSteps.has(version) ? afterOwnSteps(ownSteps.get(version)) : version;
}

export function isConflict(error: unknown): boolean {
  return error instanceof ApiError && error.code === "version_conflict";
}

/** Whether the same request may work later, as after a restart. */
export function isPassing(error: unknown): boolean {
  return error instanceof ApiError && ["unreachable", "unavailable"].includes(error.code);
}

async function errorOf(response: Response): Promise<ApiError> {
  // A proxy in front of the gateway answers in its own way.
  const { error }: Partial<ErrorBody> = await response.json().catch(() => ({}));
  return error?.message
    ? new ApiError(error.code, error.message, error.details)
    : new ApiError("unavailable", `The gateway answered with status ${response.status}. Try again.`);
}
