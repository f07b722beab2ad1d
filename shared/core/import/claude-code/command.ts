import type { HandlerOf } from "../../../protocol/handler.ts";
import { shellCommands } from "../../match/shell-words.ts";

/** The program and arguments of each command that a handler runs, in either of its forms. */
export function commandsOf({ command, args }: HandlerOf<"command">): string[][] {
  return args ? [[command, ...args]] : shellCommands(command).map(({ words }) => words.map(({ text }) => text));
}
