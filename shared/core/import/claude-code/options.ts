import type { Finding } from "../../../protocol/errors.ts";
import type { Handler, PluginOptions } from "../../../protocol/handler.ts";
import type { HookDefinition } from "../../../protocol/hook.ts";
import type { UserConfig } from "../../../protocol/import.ts";
import { optionsIn, unsetOptions } from "../../formats/claude-code/plugin-options.ts";

type Values = Record<string, string>;

/** A plugin's options, each with the value given for it or else its default. A sensitive one never has a value here. */
export function pluginOptions(declared: UserConfig, values: Values): PluginOptions | undefined {
  const given = new Map(Object.entries(values));
  const options = Object.keys({ ...declared, ...values }).map((key) => {
    const { sensitive, required, default: fallback } = declared[key] ?? {};
    const value = sensitive ? undefined : (given.get(key) ?? fallback?.toString());
    return [key, { value, sensitive, required }];
  });
  return options.length > 0 ? Object.fromEntries(options) : undefined;
}

export function withOptions(hook: HookDefinition, options: PluginOptions | undefined): HookDefinition {
  const { handler } = hook;
  if (!options || handler.type !== "command") return hook;
  return { ...hook, handler: { ...handler, options: { ...handler.options, ...options } } };
}

export function* optionFaults(declared: UserConfig, given: Values, handlers: readonly Handler[]): Iterable<Finding> {
  const used = handlers.flatMap((handler) => optionsIn(JSON.stringify(handler)));
  const known = [...new Set([...Object.keys(declared), ...used])];

  for (const key of Object.keys(given)) {
    const path = `options.${key}`;
    if (declared[key]?.sensitive) {
      yield { path, message: `It is sensitive, so the gateway does not keep it. ${atApproval(key)}` };
    } else if (Object.keys(declared).length > 0 && !known.includes(key)) {
      yield { path, message: `The plugin has no such option. It has: ${known.join(", ")}.` };
    }
  }
}

export function unsetOptionWarnings(handler: Handler): string[] {
  if (handler.type !== "command") return [];
  return unsetOptions(handler).map((key) => {
    const atImport = handler.options?.[key]?.sensitive ? "" : `Import it with --option ${key}=VALUE. Or: `;
    return `The option ${key} has no value, and without one the hook fails. ${atImport}${atApproval(key)}`;
  });
}

function atApproval(key: string): string {
  return `Each machine's owner gives it with "hookyard device trust --option ${key}=VALUE".`;
}
