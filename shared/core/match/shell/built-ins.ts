import { type Command, type Stream, UNKNOWN } from "./command.ts";
import type { Scope } from "./scope.ts";

/** Does what a built-in command does to the shell's directory, variables and aliases. Any other changes nothing. */
export function changeShell(
  { program, args }: Command,
  scope: Scope,
  input: Stream | undefined,
  aliases: Map<string, string>,
): void {
  const names = (): string[] => args.filter((arg) => /^\w+$/.test(arg));

  switch (program) {
    case "cd":
    case "pushd":
    case "popd":
      scope.move(program, args);
      break;
    case "read": {
      const text = input?.text.trim() ?? UNKNOWN;
      const isOneValue = names().length === 1 && !text.includes("\n");
      for (const name of names()) scope.set(name, [isOneValue ? text : UNKNOWN], input?.from);
      break;
    }
    case "unset":
      for (const name of names()) scope.set(name, [""]);
      break;
    case "mapfile":
    case "readarray":
    case "printf":
      if (program !== "printf" || args[0] === "-v") for (const name of names()) scope.set(name, [UNKNOWN]);
      break;
    case "set":
      if (args.includes("--")) scope.set("@", args.slice(args.indexOf("--") + 1));
      break;
    case "shift":
      scope.set("@", scope.get("@")?.slice(Number(args[0] ?? 1)) ?? [UNKNOWN]);
      break;
    case "alias":
      for (const arg of args) aliases.set(arg.split("=", 1).join(), arg.slice(arg.indexOf("=") + 1));
  }
}
