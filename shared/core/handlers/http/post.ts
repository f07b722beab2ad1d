import { BODY_LIMIT, readBounded } from "../../../protocol/body.ts";
import { failed } from "../../../protocol/outcome.ts";
import { decodeUtf8 } from "../../../util/utf8.ts";
import type { HandlerResult } from "../../engine/call.ts";

export interface Post {
  url: string;
  /** With names in lower case. */
  headers: Record<string, string>;
  body: Uint8Array;
  signal: AbortSignal;
  /** In place of the global `fetch`. */
  send?: (url: string, init: RequestInit) => Promise<Response>;
  /** For a delivery, where the status says everything and the reply is only shown. */
  excerptOnly?: boolean;
  /** What is left of the bytes that this event's replies may take together. */
  allowance?: { bytes: number };
  /** Called once the request no longer waits for headers. */
  onHeaders?: () => void;
}

const EXCERPT_BYTES = 2000;
const EXCERPT_WAIT_MS = 500;
const OVER_ALLOWANCE = new Error("The replies are over their allowance.");

/** One POST, with no retry and no redirect. Messages name only the origin, since a URL's path may be a secret. */
export async function post({
  url,
  headers,
  body,
  signal,
  send = fetch,
  excerptOnly,
  allowance,
  onHeaders,
}: Post): Promise<HandlerResult> {
  let httpStatus: number | undefined;
  try {
    const response = await send(url, {
      method: "POST",
      headers: { "content-type": "application/json", "user-agent": "Hookyard", ...headers },
      body,
      redirect: "manual",
      signal,
    });
    onHeaders?.();
    httpStatus = response.status;
    if (!response.ok) return await statusFailure(response, excerptOnly);
    if (excerptOnly) return { kind: "body", text: await excerptOf(response), httpStatus };

    return { ...(await replyOf(response, allowance)), httpStatus };
  } catch {
    // The runtime's error is of no use here: it is opaque, or it quotes the URL.
    const fault = httpStatus === undefined ? "could not be reached" : "broke off its reply";
    return { ...failed("unreachable", `${new URL(url).origin} ${fault}.`), httpStatus };
  } finally {
    onHeaders?.();
  }
}

async function replyOf(response: Response, allowance = { bytes: Number.POSITIVE_INFINITY }): Promise<HandlerResult> {
  let taken = 0;
  const bytes = await readBounded(response, (size) => {
    allowance.bytes -= size - taken;
    taken = size;
    return size > EXCERPT_BYTES && allowance.bytes < 0 ? Promise.reject(OVER_ALLOWANCE) : undefined;
  }).catch((error: unknown) => (error === OVER_ALLOWANCE ? undefined : Promise.reject(error)));
  if (bytes) return { kind: "body", text: decodeUtf8(bytes) };

  allowance.bytes += taken;
  await response.body?.cancel();
  return failed(
    "reply_too_large",
    `The reply is over ${BODY_LIMIT}, or this event's replies together are over twice that.`,
  );
}

async function statusFailure(response: Response, isDelivery: boolean | undefined): Promise<HandlerResult> {
  const { status, headers } = response;
  const location = status < 400 ? headers.get("location") : null;
  const excerpt = await excerptOf(response);
  // A blocking hook's message can reach the agent, and a redirect tends to repeat the URL.
  const redirect = ` Redirects are not followed${isDelivery ? `; it points to ${location}` : "."}`;
  return {
    ...failed("http_status", `The endpoint answered ${status}.${location === null ? "" : redirect}`),
    httpStatus: status,
    retryAfter: headers.get("retry-after") ?? undefined,
    excerpt: location === null ? excerpt : `Location: ${location}`,
  };
}

/** The start of a body, or as much of it as comes soon. A short one is read to its end, which frees the connection. */
async function excerptOf({ body, headers }: Response): Promise<string> {
  const reader = headers.get("content-length") === "0" ? undefined : body?.getReader();
  if (!reader) return "";

  const chunks: Uint8Array[] = [];
  const stop = (): Promise<void> => reader.cancel().catch(() => undefined);
  const timer = setTimeout(stop, EXCERPT_WAIT_MS);
  try {
    for (let size = 0; size < EXCERPT_BYTES; ) {
      const { done, value } = await reader.read();
      if (done) break;
      size += value.byteLength;
      chunks.push(value);
    }
  } catch {
    // The status has come, and a body that breaks off does not change it.
  }
  clearTimeout(timer);
  await stop();
  const bytes = Buffer.concat(chunks);
  return decodeUtf8(bytes.subarray(0, EXCERPT_BYTES)) + (bytes.length > EXCERPT_BYTES ? "…" : "");
}
