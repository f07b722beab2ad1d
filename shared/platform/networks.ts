import type { Networks } from "../core/network/saved-urls.ts";
import type { Env } from "./objects/env.ts";

/** What `serve` lets hooks reach. On Cloudflare all of this is missing, and they reach public addresses only. */
export function networksOf({ ALLOW_NETWORK, PROXIED_ALLOW_NETWORK, PROXIED_NETWORK }: Env): Omit<Networks, "config"> {
  return {
    allowNetwork: ALLOW_NETWORK,
    proxiedNetwork: PROXIED_NETWORK && {
      allowNetwork: PROXIED_ALLOW_NETWORK,
      fetch: (input, init) => PROXIED_NETWORK.fetch(input, init),
    },
  };
}
