import { createHmac } from "node:crypto";
import { policyRefusal } from "../../core/handlers/http/request.ts";
import { placeOf } from "../../core/handlers/index.ts";
import { preprocessorHook } from "../../core/inbound/preprocessor.ts";
import { networkFor } from "../../core/network/saved-urls.ts";
import { HIDDEN_URL, urlMark } from "../../core/policy/device-policy.ts";
import type { TenantConfig } from "../../protocol/config.ts";
import type { DevicePolicy } from "../../protocol/device-link.ts";
import type { Handler, HandlerOf } from "../../protocol/handler.ts";
import type { StoredHook } from "../../protocol/hook.ts";
import { networksOf } from "../networks.ts";
import type { Env } from "../objects/env.ts";
import type { Snapshot } from "../objects/tenant.ts";
import { hasSecretHeader } from "./secrets.ts";

export interface Viewer {
  env: Env;
  config: TenantConfig;
  device: string;
}

/** What an owner registered under the device's name. */
interface Registered {
  revision?: string | undefined;
  hooks: readonly StoredHook[];
}

const STAND_IN_CHARS = 22;

/** A tenant's policy as one device may know it. */
export function devicePolicyOf(
  env: Env,
  { config, version, revision }: Snapshot,
  device: string,
  registered: Registered = { hooks: [] },
): DevicePolicy {
  const { disableAllHooks, retention, judge } = config.settings;
  const viewer = { env, config, device };
  const shown = ({ previousSecret: _, ...hook }: StoredHook): StoredHook => ({
    ...hook,
    handler: handlerFor(hook, viewer),
  });
  const preprocessor = preprocessorHook(config);

  return {
    tenantId: config.tenant.id,
    device,
    version,
    revision,
    settings: { disableAllHooks, retention, judge },
    hooks: config.hooks.map(shown),
    sources: config.sources.map(({ id, disableAllHooks }) => ({ id, disableAllHooks })),
    inbound: {
      ...config.inbound,
      preprocessor: preprocessor && { ...config.inbound?.preprocessor, handler: handlerFor(preprocessor, viewer) },
    },
    publisherLists: config.publishing?.lists,
    ownerHooks: registered.hooks.map(shown),
    ownerRevision: registered.revision,
  };
}

/** The devices whose policy differs from that of all the others. */
export function namedDevices({ hooks, inbound }: TenantConfig): Set<string | undefined> {
  return new Set([...hooks, inbound?.preprocessor].map((hook) => hook?.device));
}

/** Whether the device makes this hook's request itself. One that could leak or be refused goes through the gateway. */
export function isCalledByDevice(hook: StoredHook & { handler: HandlerOf<"http"> }, viewer: Viewer): boolean {
  const { env, config, device } = viewer;
  const { allowNetwork } = networkFor(hook.id, { ...networksOf(env), config });
  const isOnDevice = placeOf(hook, allowNetwork) === "device" && (hook.device ?? device) === device;
  return isOnDevice && !hasSecretHeader(hook.handler.headers) && !policyRefusal(hook, config);
}

/** Hides what the device does not run. Equal values get equal stand-ins, so that it still finds duplicate hooks. */
function handlerFor(hook: StoredHook, viewer: Viewer): Handler {
  const { handler } = hook;
  const { env, config, device } = viewer;
  const standIn = (...values: unknown[]): string =>
    createHmac("sha256", env.ENCRYPTION_KEY)
      .update(JSON.stringify(["stand-in", config.tenant.id, values]))
      .digest("base64url")
      .slice(0, STAND_IN_CHARS);

  switch (handler.type) {
    case "http": {
      const { type, url, headers, allowedEnvVars, secret, cloud } = handler;
      if (isCalledByDevice({ ...hook, handler }, viewer)) return { ...handler, secret: secret && standIn(secret) };
      // A plugin's copy can stand in only for a request that has nothing of the tenant's in it.
      const isPlain = hook.origin.kind === "import" && !secret && Object.keys(headers ?? {}).length === 0;
      const mark = isPlain ? urlMark(config.tenant.id, url) : "";
      return { type, url: HIDDEN_URL + standIn(url, headers, allowedEnvVars, secret) + mark, cloud };
    }
    case "command": {
      if ((hook.device ?? device) === device) return handler;
      const { command, args, options: _, ...rest } = handler;
      return { ...rest, command: standIn(command, args) };
    }
    case "mcp_tool": {
      const { command, args, input = {} } = handler;
      if (command !== undefined && (hook.device ?? device) === device) return handler;
      return {
        ...handler,
        command: command && standIn(command, args),
        args: undefined,
        input: { hidden: standIn(input) },
      };
    }
    case "prompt":
    case "agent":
      return { ...handler, prompt: standIn(handler.prompt) };
    default:
      return handler;
  }
}
