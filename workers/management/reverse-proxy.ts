import { preprocessorHook } from "../../shared/core/inbound/preprocessor.ts";
import { isLoopbackUrl } from "../../shared/core/network/address.ts";
import { MODEL_OWNER, mcpOwner } from "../../shared/core/network/saved-urls.ts";
import type { TenantConfig } from "../../shared/protocol/config.ts";
import type { Call, ManagementEnv } from "./call.ts";

const FORWARDING_HEADER = /forwarded|^via$|-ip$|^x-original-|^cf-ray$|^tailscale-/;

/**
 * Whether a request came to a local gateway by any way but straight from its own machine. A caller can add these
 * signs, which only narrows what its URLs reach, but cannot take off those that a proxy adds.
 */
export function cameThroughProxy({ url, headers }: Request, { DIRECT_PORT }: ManagementEnv): boolean {
  if (DIRECT_PORT === undefined) return false;
  const isOwnAddress = isLoopbackUrl(url) && Number(new URL(url).port || 80) === DIRECT_PORT;
  return !isOwnAddress || [...headers.keys()].some((name) => FORWARDING_HEADER.test(name));
}

/** The ranges that a URL may name if this call saves it. */
export function allowedRangesFor({ env, isProxied }: Call): string | undefined {
  return isProxied ? env.PROXIED_ALLOW_NETWORK : env.ALLOW_NETWORK;
}

/** A URL keeps its mark until it changes, whoever edits the rest. */
export function withProxyMarks(before: TenantConfig, after: TenantConfig, isProxied: boolean): TenantConfig {
  const earlier = urlsIn(before);
  const marks = [...urlsIn(after)]
    .filter(([owner, url]) => (earlier.get(owner) === url ? before.savedThroughProxy?.[owner] : isProxied))
    .map(([owner]) => [owner, true]);
  return { ...after, savedThroughProxy: marks.length > 0 ? Object.fromEntries(marks) : undefined };
}

function urlsIn(config: TenantConfig): Map<string, string> {
  const { mcpServers, model } = config;
  const hooks = config.hooks.concat(preprocessorHook(config) ?? []);
  const urls = new Map<string, string>();
  // A hook that names a device is called there, so taking the name off is what gives the gateway the URL.
  for (const { id, handler, device } of hooks) if ("url" in handler && device === undefined) urls.set(id, handler.url);
  for (const { id, url } of mcpServers) urls.set(mcpOwner(id), url);
  if (model?.baseUrl) urls.set(MODEL_OWNER, model.baseUrl);
  return urls;
}
