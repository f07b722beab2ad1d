import type { HandlerOf } from "../../../protocol/handler.ts";

// A plugin declares options in its manifest. Its commands read them as `${user_config.KEY}` in `args`, or as variables.

type Command = HandlerOf<"command">;

export const OPTION_PLACEHOLDER = /\$\{user_config\.(\w+)\}/g;

const INTERPRETER =
  /(?:^|[/\\])(?:(?:ba|da|z|k|fi)?sh|pwsh|powershell|cmd|node|bun|python[\d.]*|ruby|perl)(?:\.exe)?$/i;
const CODE_FLAG = /^(?:-[a-z]{0,4}[ce]|-p|--eval|--print|-command|\/c)$/i;

export function optionVariable(key: string): string {
  return `CLAUDE_PLUGIN_OPTION_${key.toUpperCase()}`;
}

export function optionsIn(text: string): string[] {
  return Array.from(text.matchAll(OPTION_PLACEHOLDER), ([, key = ""]) => key);
}

/** The options that a command cannot run without, and that neither its hook nor `given` has a value for. */
export function unsetOptions(handler: Command, given: Readonly<Record<string, string>> = {}): string[] {
  const { command, args = [], options = {} } = handler;
  const values = new Map(Object.entries(options).map(([key, { value }]) => [key, value]));
  const required = Object.keys(options).filter((key) => options[key]?.required);
  const needed = new Set([...[command, ...args].flatMap(optionsIn), ...required]);
  return [...needed].filter((key) => values.get(key) === undefined && !Object.hasOwn(given, key));
}

/** Why a command may not run whatever the values are: one of them would be read as code. */
export function optionAsCode({ command, args }: Command): string | undefined {
  const words = [command, ...(args ?? [])];
  const interpreter = words.findIndex((word) => INTERPRETER.test(word));
  const flag = words.findIndex((word, index) => interpreter !== -1 && index > interpreter && CODE_FLAG.test(word));
  const code = args ? (flag === -1 ? "" : (words[flag + 1] ?? "")) : command;

  const [key] = optionsIn(code);
  return (
    key &&
    `\${user_config.${key}} stands where its value would be run as code. ` +
      `Pass it as an item of "args" of its own, or read "$${optionVariable(key)}".`
  );
}
