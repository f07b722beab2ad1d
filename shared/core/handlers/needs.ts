import type { TenantConfig } from "../../protocol/config.ts";
import { type Health, healthOf, missingMessage, type Need } from "../../protocol/health.ts";
import type { StoredHook } from "../../protocol/hook.ts";
import { type Failure, failed } from "../../protocol/outcome.ts";
import { isCredentialHeader, variablesIn } from "./http/headers.ts";

type Hook = Pick<StoredHook, "name" | "handler" | "origin">;
type Setup = Pick<TenantConfig, "secrets" | "mcpServers" | "model">;

/** The secrets, model and MCP server that a hook uses, whether the tenant has them or not. */
export function needsOf(hook: Hook, setup: Setup): Need[] {
  const { handler } = hook;
  if (handler.type === "prompt" || handler.type === "agent") return ["model"];
  if (handler.type === "mcp_tool" && handler.command !== undefined) return [];
  const secrets = secretsUsed(hook, setup).map(({ name }): Need => `secret:${name}`);
  return [...(handler.type === "mcp_tool" ? [`mcp_server:${handler.server}` as const] : []), ...new Set(secrets)];
}

export function missingNeeds(hook: Hook, setup: Setup): Need[] {
  return needsOf(hook, setup).filter((need) => !has(setup, need));
}

/** As far as the tenant's setup tells. */
export function hookHealth(hook: Hook, setup: Setup): Health {
  return healthOf({ missing: missingNeeds(hook, setup) });
}

/**
 * A receiver that is sent an empty credential may well answer with no opinion, which would look like a pass.
 * So the call is not made. Any other header goes out empty, and the hook goes on guarding.
 */
export function missingCredential(hook: Hook, setup: Setup): Failure | undefined {
  const lacking = secretsUsed(hook, setup).find(
    ({ name, isCredential }) => isCredential && !has(setup, `secret:${name}`),
  );
  if (!lacking) return undefined;

  const message = missingMessage(`secret:${lacking.name}`);
  return { ...failed("not_configured", message), notice: `The hook "${hook.name}" cannot run. ${message}` };
}

function secretsUsed({ handler, origin }: Hook, { mcpServers }: Setup): { name: string; isCredential: boolean }[] {
  // A device fills the headers of its own hooks from its environment.
  const isTenants = handler.type === "http" && origin.kind !== "device";
  const isRemoteTool = handler.type === "mcp_tool" && handler.command === undefined;
  const server = isRemoteTool ? mcpServers.find(({ id }) => id === handler.server) : undefined;

  return Object.entries((isTenants ? handler : server)?.headers ?? {}).flatMap(([header, value]) =>
    variablesIn(value)
      .filter((name) => !isTenants || handler.allowedEnvVars?.includes(name))
      .map((name) => ({ name, isCredential: isCredentialHeader(header, value) })),
  );
}

function has({ model, secrets, mcpServers }: Setup, need: Need): boolean {
  if (need === "model") return model !== undefined;
  return secrets.some(({ id }) => need === `secret:${id}`) || mcpServers.some(({ id }) => need === `mcp_server:${id}`);
}
