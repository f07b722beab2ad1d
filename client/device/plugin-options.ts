import type { CallResult } from "../../shared/protocol/device-frames.ts";
import type { HandlerOf } from "../../shared/protocol/handler.ts";
import { type Failure, failed } from "../../shared/protocol/outcome.ts";
import { REDACTED } from "../../shared/protocol/redacted.ts";
import { CONVENTIONS } from "../agents/index.ts";
import type { LocalHook } from "./local-hook.ts";

type Command = HandlerOf<"command">;

/** A shorter value, such as `1` or `true`, also turns up in a reply by chance, and masking that would spoil it. */
const MIN_SECRET_CHARS = 6;

/** The values of a plugin's options, as variables. Those that the machine's owner gave come before the tenant's. */
export function optionVariables({ definition: { handler }, options: given = {} }: LocalHook): Record<string, string> {
  if (handler.type !== "command") return {};
  const imported = Object.entries(handler.options ?? {}).flatMap(([key, { value }]) =>
    value === undefined ? [] : [[key, value] as const],
  );
  return Object.fromEntries(
    [...imported, ...Object.entries(given)].map(([key, value]) => [CONVENTIONS.options.variable(key), value]),
  );
}

/** With a placeholder left as text, a guard would most likely let everything pass. */
export function optionFailure({ id, definition, options }: LocalHook, handler: Command): Failure | undefined {
  const [unset] = CONVENTIONS.options.unset(handler, options);
  const advice = `Give it with "hookyard device trust --digest ${id} --option ${unset}=VALUE".`;
  const cause = CONVENTIONS.options.asCode(handler) ?? (unset && `The option ${unset} has no value. ${advice}`);
  if (!cause) return undefined;

  const message = `The hook "${definition.name}" cannot run. ${cause}`;
  return { ...failed("not_started", message), notice: message };
}

/** Keeps on this machine each value that its owner gave, unless the plugin declares it and not as sensitive. */
export function withoutSecretOptions(result: CallResult, { options = {} }: LocalHook, handler: Command): CallResult {
  const declared = new Map(Object.entries(handler.options ?? {}));
  const secrets = Object.entries(options)
    .filter(([key, value]) => (!declared.has(key) || declared.get(key)?.sensitive) && value.length >= MIN_SECRET_CHARS)
    .flatMap(([, value]) => [JSON.stringify(value).slice(1, -1), value]);
  if (secrets.length === 0) return result;

  const mask = (text: string): string => secrets.reduce((rest, secret) => rest.replaceAll(secret, REDACTED), text);
  if (result.kind === "process") return { ...result, stdout: mask(result.stdout), stderr: mask(result.stderr) };
  return result.kind === "failed" ? { ...result, message: mask(result.message) } : result;
}
