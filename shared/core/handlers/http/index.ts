import { MAX_BODY_BYTES } from "../../../protocol/limits.ts";
import { failed } from "../../../protocol/outcome.ts";
import { cached } from "../../../util/cached.ts";
import { addressFault, isLoopbackUrl } from "../../network/address.ts";
import { networkFor } from "../../network/saved-urls.ts";
import { runOnDevice } from "../device/call.ts";
import type { HandlerContext, HandlerKind, Place, PlacedHook, RunHandler } from "../handler.ts";
import { variablesIn } from "./headers.ts";
import { post } from "./post.ts";
import { gatewayHeaders, policyRefusal, requestHeaders } from "./request.ts";

/** An event holds its replies until it is traced, so they share a limit. */
const allowances = new WeakMap<HandlerContext, { bytes: number }>();

export const http: HandlerKind<"http"> = {
  places: ["gateway", "device"],
  pickPlace,

  warn({ headers = {}, allowedEnvVars = [] }) {
    const isListed = Object.values(headers)
      .flatMap(variablesIn)
      .every((name) => allowedEnvVars.includes(name));
    return isListed ? [] : ["A header has a $NAME that allowedEnvVars does not list, so it is sent empty."];
  },

  async run(call, context) {
    const { hook } = call;
    const refusal = policyRefusal(hook, context.config);
    if (refusal) return refusal;
    if (pickPlace(hook, networkFor(hook.id, context).allowNetwork) === "gateway") return runHere(call, context);

    // A device's own hooks never get the tenant's secrets.
    return runOnDevice(call, context, (notes, approved) => {
      if (hook.origin.kind === "device") return gatewayHeaders(call, context);
      const handler = approved && { ...approved, secret: hook.handler.secret };
      return requestHeaders(handler ? { ...call, hook: { ...hook, handler } } : call, context, notes);
    });
  },
};

/** A loopback address that the gateway may not call means the sender's own machine. */
function pickPlace({ origin, device, handler: { url } }: PlacedHook<"http">, allowNetwork: string | undefined): Place {
  const isOnMachine = origin.kind === "device" || device !== undefined;
  return isOnMachine || (addressFault(url, allowNetwork) && isLoopbackUrl(url)) ? "device" : "gateway";
}

const runHere: RunHandler<"http"> = async (call, context) => {
  const { url } = call.hook.handler;
  const network = networkFor(call.hook.id, context);
  const fault = addressFault(url, network.allowNetwork);
  if (fault) return failed("url_refused", fault);

  const release = await call.offClock(context.connections.acquire());
  const notes: string[] = [];
  const headers = requestHeaders(call, context, notes);
  const result = await post({
    url,
    headers,
    body: call.payload.bytes,
    signal: call.signal,
    send: network.fetch,
    excerptOnly: context.delivery !== undefined,
    allowance: cached(allowances, context, () => ({ bytes: 2 * MAX_BODY_BYTES })),
    onHeaders: release,
  });
  return { ...result, notes };
};
