import { sourceFaults } from "../../../shared/core/handlers/code/run.ts";
import { isReservedHeader } from "../../../shared/core/handlers/http/headers.ts";
import { placeOf } from "../../../shared/core/handlers/index.ts";
import { addressFault } from "../../../shared/core/network/address.ts";
import { checkHook, hookWarnings, resolveHook } from "../../../shared/core/policy/hooks.ts";
import { commandOf } from "../../../shared/core/policy/published.ts";
import type { Env } from "../../../shared/platform/objects/env.ts";
import { sandbox } from "../../../shared/platform/sandbox.ts";
import { redactHandler, restoreHeaders } from "../../../shared/platform/tenancy/secrets.ts";
import { type Finding, GatewayError, jsonPath, parseInput } from "../../../shared/protocol/errors.ts";
import { isSeveralEvents } from "../../../shared/protocol/feed.ts";
import type { Health } from "../../../shared/protocol/health.ts";
import type { HookDefinition, StoredHook } from "../../../shared/protocol/hook.ts";
import { type HookInput, HookInputSchema, type HookView } from "../../../shared/protocol/hook-input.ts";
import { newId } from "../../../shared/protocol/ids.ts";
import { REDACTED } from "../../../shared/protocol/redacted.ts";
import { isObject } from "../../../shared/util/json/raw.ts";
import { mergePatch } from "../merge-patch.ts";
import { differences } from "./baseline.ts";

// The decisions behind every change to a hook, whether it comes by REST, MCP or import.

const SECRET_OVERLAP_MS = 24 * 60 * 60 * 1000;

export function newHook(input: HookInput, env: Env): StoredHook {
  return checked({ ...liftHandlerFields(input), id: newId("hook"), origin: { kind: "api" } }, env);
}

/** A repeated request finds its hook there already. If that differs, one of the two would be lost, so it is refused. */
export function withAdded(hooks: StoredHook[], hook: StoredHook): StoredHook[] {
  const earlier = hooks.find(({ id }) => id === hook.id);
  if (!earlier) return [...hooks, hook];
  if (earlier.name === hook.name && differences(earlier, hook).length === 0) return hooks;
  throw new GatewayError(
    "conflict",
    `An earlier try added this hook, as "${earlier.name}". Edit that one to change it.`,
  );
}

/** Applies a JSON merge patch. A hook that was read from the API can be sent back as it is. */
export function patchedHook(stored: StoredHook, patch: Record<string, unknown>, env: Env): StoredHook {
  const { id, origin, previousSecret: _, ...definition } = stored;
  const { id: _id, origin: _origin, warnings: _warnings, health: _health, ...changes } = patch;

  const sent = isObject(changes.handler) ? changes.handler : {};
  const keepsType = (sent.type ?? stored.handler.type) === stored.handler.type;
  const merged = mergePatch({ ...definition, handler: keepsType ? stored.handler : {} }, changes);
  // A tool's input is data, where `null` is a value and not a removal.
  if (isObject(merged) && isObject(merged.handler) && isObject(sent.input)) merged.handler.input = sent.input;

  const next = liftHandlerFields(parseInput(HookInputSchema, merged));
  const hook = checked(withSecretsOf(stored, { ...next, id, origin }), env);
  if (origin.kind === "import" && origin.folder && commandOf(hook) !== commandOf(stored)) {
    const advice = `Change it in the folder "${origin.source}", and run "hookyard apply".`;
    throw new GatewayError("conflict", `A publisher has signed what "${stored.name}" runs on machines. ${advice}`);
  }
  return hook;
}

/** Resolves masks to the stored secrets, and keeps a replaced signing secret signing for a day. */
export function withSecretsOf(stored: StoredHook, next: StoredHook): StoredHook {
  if (stored.handler.type !== "http" || next.handler.type !== "http") return next;

  const old = stored.handler.secret;
  const secret = next.handler.secret === REDACTED ? (old ?? REDACTED) : next.handler.secret;
  const handler = { ...next.handler, headers: restoreHeaders(next.handler.headers, stored.handler.headers), secret };
  if (!secret || !old) return { ...next, handler };

  const previousSecret =
    secret === old ? stored.previousSecret : { secret: old, expiresAtMs: Date.now() + SECRET_OVERLAP_MS };
  return { ...next, handler, previousSecret };
}

export function showHook(stored: StoredHook, health: Health): HookView {
  const { previousSecret: _, ...hook } = resolveHook(stored);
  const warnings = hookWarnings(hook);
  return {
    ...hook,
    ...(isSeveralEvents(stored.event) && { event: stored.event, dialect: stored.dialect }),
    handler: redactHandler(hook.handler),
    health,
    warnings: warnings.length > 0 ? warnings : undefined,
  };
}

/** Gives the named hooks this order, in the places that they hold between them. */
export function reordered(hooks: readonly StoredHook[], ids: readonly string[]): StoredHook[] {
  const byId = new Map(hooks.map((hook) => [hook.id, hook]));
  const named = new Set<string>();
  const queue = ids.map((id, index) => {
    const hook = named.has(id) ? undefined : byId.get(id);
    if (!hook)
      throw GatewayError.invalid([{ path: `ids[${index}]`, message: "Not a hook of this tenant, or named twice" }]);
    named.add(id);
    return hook;
  });
  return hooks.map((hook) => (named.has(hook.id) && queue.shift()) || hook);
}

/** What this gateway has against a hook's request, beyond `checkHook`. */
export function requestFaults(hook: Pick<StoredHook, "handler" | "origin" | "device">, env: Env): Finding[] {
  if (hook.handler.type === "code") return sourceFaults(sandbox, hook.handler);
  if (hook.handler.type !== "http") return [];
  const { url, headers = {}, secret } = hook.handler;
  const masked = `"${REDACTED}" stands for a stored value, and there is none. Send the value itself`;

  const faults: [path: string[], message: string | undefined][] = [
    [["url"], placeOf(hook, env.ALLOW_NETWORK) === "device" ? undefined : addressFault(url, env.ALLOW_NETWORK)],
    [["secret"], secret === REDACTED ? masked : undefined],
  ];
  for (const [name, value] of Object.entries(headers)) {
    if (isReservedHeader(name)) faults.push([["headers", name], "Hookyard sets this header itself. Remove it"]);
    if (value === REDACTED) faults.push([["headers", name], masked]);
  }
  return faults.flatMap(([path, message]) => (message ? [{ path: jsonPath(["handler", ...path]), message }] : []));
}

function checked(hook: StoredHook, env: Env): StoredHook {
  const faults = [...checkHook(hook), ...requestFaults(hook, env)];
  if (faults.length > 0) throw GatewayError.invalid(faults);
  return hook;
}

function liftHandlerFields(input: HookInput): HookDefinition {
  const { if: rule, once, onFailure, statusMessage, timeout, ...handler } = input.handler;
  return {
    ...input,
    handler,
    if: rule ?? input.if,
    once: once ?? input.once,
    onFailure: onFailure ?? input.onFailure,
    statusMessage: statusMessage ?? input.statusMessage,
    timeoutMs: timeout === undefined ? input.timeoutMs : Math.ceil(timeout * 1000),
  };
}
