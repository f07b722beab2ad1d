import { type HandlerOf, isAsync } from "../../../protocol/handler.ts";
import type { HookDefinition } from "../../../protocol/hook.ts";
import type { ClaudeCodeRow } from "../../formats/claude-code/events.ts";
import { unreachableRuleWarning } from "../../formats/claude-code/matcher.ts";
import { optionAsCode, optionsIn } from "../../formats/claude-code/plugin-options.ts";
import { isScript, shellCommands } from "../../match/shell-words.ts";
import { commandsOf } from "./command.ts";
import type { Path } from "./report.ts";

interface Mistake {
  /** From the handler. */
  field: Path;
  message: string;
}

const PATH_VARIABLE = /^(?:CLAUDE_PROJECT_DIR|CLAUDE_PLUGIN_ROOT|CLAUDE_PLUGIN_DATA|HOME)$/;
const UNBRACED_PLACEHOLDER = /\$(CLAUDE_PROJECT_DIR|CLAUDE_PLUGIN_ROOT|CLAUDE_PLUGIN_DATA)\b/;
const EVENT_VARIABLE = /\$\{?((?:CLAUDE_)?(?:TOOL_(?:NAME|INPUT|OUTPUT|RESULT|RESPONSE)\w*|FILE_PATHS?|USER_PROMPT))\b/;
/** A shell takes these for part of a word. They come with text that was copied from a page or a terminal. */
const INVISIBLE = /[\u00a0\u200b\ufeff]|(?![\t\n])\p{Cc}/u;
const HEADER_VARIABLE = /\$\{?([A-Z_][A-Z0-9_]*)/g;

/** What is valid, and runs, but is unlikely to do what its author meant. */
export function probableMistakes(hook: HookDefinition, row: ClaudeCodeRow): Mistake[] {
  const { handler } = hook;
  return [
    ...hookMistakes(hook, row),
    ...(handler.type === "command" ? commandMistakes(handler, hook, row) : []),
    ...(handler.type === "http" ? httpMistakes(handler) : []),
  ];
}

function* hookMistakes(hook: HookDefinition, row: ClaudeCodeRow): Iterable<Mistake> {
  const { handler, onFailure } = hook;

  const unreachable = unreachableRuleWarning(hook, row);
  if (unreachable) yield { field: ["if"], message: unreachable };

  if (onFailure === "block" && (isAsync(handler) || row.failureBlocks === "never")) {
    const what = isAsync(handler) ? "An async hook" : `A failure on ${row.name}`;
    yield { field: ["onFailure"], message: `${what} never blocks, so this has no effect.` };
  }

  const [option] = handler.type === "command" ? [] : optionsIn(JSON.stringify(handler));
  if (option)
    yield { field: [], message: `\${user_config.${option}} stays as written. Only a command's args are filled.` };

  if ((handler.type === "prompt" || handler.type === "agent") && row.refusal === "nothing") {
    yield { field: ["type"], message: `A model's ruling has no effect on ${row.name}. Move it to PreToolUse.` };
  }
}

function* commandMistakes(handler: HandlerOf<"command">, hook: HookDefinition, row: ClaudeCodeRow): Iterable<Mistake> {
  const { command, args, shell } = handler;
  const field = ["command"];
  const words = commandsOf(handler).flat();

  const asCode = optionAsCode(handler);
  if (asCode) yield { field, message: `The hook will fail. ${asCode}` };

  const unquoted = args ? undefined : unquotedPathVariable(command);
  if (unquoted && shell !== "powershell") {
    yield { field, message: `$${unquoted} is not quoted, so a space in that path breaks it. Write "$${unquoted}"/...` };
  }

  const relative = words.find(isRelativeProgram);
  if (relative && !words.includes("cd")) {
    const example = args ? "${CLAUDE_PROJECT_DIR}/" : '"$CLAUDE_PROJECT_DIR"/';
    yield {
      field,
      message: `${relative} is not found once the session leaves the project's root. Start it with ${example}`,
    };
  }

  const variable = EVENT_VARIABLE.exec(command)?.[1];
  if (variable && !command.includes(`${variable}=`)) {
    yield { field, message: `Nothing sets $${variable}. The event comes as JSON on stdin: read it there, as with jq.` };
  }

  const invisible = INVISIBLE.exec(command)?.[0].charCodeAt(0).toString(16).toUpperCase().padStart(4, "0");
  if (invisible) yield { field, message: `The command holds the invisible character U+${invisible}. Type it anew.` };

  const meansToBlock = row.failureBlocks === "gate" && hook.onFailure !== "block" && !isAsync(handler);
  if (meansToBlock && /\bexit[ (]1\b/.test(command) && !/\bexit[ (]2\b/.test(command)) {
    yield { field, message: "Exit code 1 is a failure, and the action goes ahead. To block it, exit with 2." };
  }

  for (const [index, argument] of args?.entries() ?? []) {
    const name = UNBRACED_PLACEHOLDER.exec(argument)?.[1];
    if (name) yield { field: ["args", index], message: `In args, only the form \${${name}} is filled in.` };
  }
  if (args && shell) yield { field: ["shell"], message: "Ignored: a command with args runs without a shell." };
}

/** An assignment's value does not count, because the shell does not split it. */
function unquotedPathVariable(line: string): string | undefined {
  return shellCommands(line)
    .flatMap(({ words, redirects }) => [...words.filter(({ text }) => !/^\w+=/.test(text)), ...redirects])
    .flatMap(({ pieces }) => pieces)
    .find(({ variable }) => variable && !variable.isQuoted && PATH_VARIABLE.test(variable.name))?.variable?.name;
}

function isRelativeProgram(word: string, index: number): boolean {
  return /^[\w.][\w./-]*$/.test(word) && (isScript(word) || (index === 0 && word.includes("/")));
}

function* httpMistakes({ url, headers = {}, allowedEnvVars }: HandlerOf<"http">): Iterable<Mistake> {
  if (/\$\{?[A-Z_]/.test(url)) {
    yield { field: ["url"], message: "Variables are not filled in a URL. Put the value in a header." };
  }

  const allowed = new Set(allowedEnvVars);
  for (const [header, value] of Object.entries(headers)) {
    const name = Array.from(value.matchAll(HEADER_VARIABLE), ([, name = ""]) => name).find(
      (name) => !allowed.has(name),
    );
    if (name) yield { field: ["headers", header], message: `$${name} will be empty. List it in allowedEnvVars.` };
  }
}
