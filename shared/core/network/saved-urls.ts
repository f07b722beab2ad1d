// A gateway on loopback lets hooks call loopback, because whoever can reach it has loopback already. That does not hold
// for someone who comes through a reverse proxy, so the configuration remembers which URLs were saved that way.
import type { TenantConfig } from "../../protocol/config.ts";

/** Where a request may go, and how it gets there. */
export interface Network {
  /** CIDR ranges, separated by commas, besides public addresses. */
  allowNetwork?: string | undefined;
  /** In place of the global `fetch`. It judges a name by what that resolves to. */
  fetch?: typeof fetch | undefined;
}

export interface Networks extends Network {
  config: Pick<TenantConfig, "savedThroughProxy">;
  /** For the URLs that were saved through a proxy. */
  proxiedNetwork?: Network | undefined;
}

/** What has a URL: an http hook (by its id), an MCP server or the model. */
export const MODEL_OWNER = "model";
export const mcpOwner = (name: string): string => `mcp:${name}`;

export function networkFor(owner: string, networks: Networks): Network {
  return (networks.config.savedThroughProxy?.[owner] && networks.proxiedNetwork) || networks;
}
