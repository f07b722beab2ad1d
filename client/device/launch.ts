import { win32 } from "node:path";
import type { HandlerOf } from "../../shared/protocol/handler.ts";
import { CONVENTIONS } from "../agents/index.ts";
import { findProgram, type System, THIS_SYSTEM } from "../base/find-program.ts";
import type { Launch } from "./hook-process.ts";

type Command = HandlerOf<"command">;

/** Where a hook runs. */
export type Surroundings = Pick<Launch, "cwd" | "env">;

export const SH = "/bin/sh";
/** No Windows folder can have this name. */
const NOWHERE = "C:\\<not found>";

/** Takes nothing from the event, which reaches the process on stdin alone. */
export function launchOf(handler: Command, surroundings: Surroundings, system: System = THIS_SYSTEM): Launch {
  const { cwd, env } = surroundings;
  const isWindows = system.platform === "win32";
  // A name that is not on the PATH becomes a path with no file, since Windows would look for it in the project.
  const located = (name: string): string =>
    isWindows
      ? (findProgram(name, surroundings, system) ?? win32.resolve(/[\\/]/.test(name) ? cwd : NOWHERE, name))
      : name;

  if (handler.args !== undefined) {
    const { placeholder, options } = CONVENTIONS;
    // In one pass, so that a value which looks like a placeholder stays as it is.
    const either = new RegExp(`${placeholder.source}|${options.placeholder.source}`, "g");
    const fill = (text: string): string =>
      text.replace(
        either,
        (written, name: string | undefined, key: string) => env[name ?? options.variable(key)] ?? written,
      );
    return { file: located(fill(handler.command)), args: handler.args.map(fill), cwd, env };
  }

  // In shell form the shell reads the placeholders from its environment, so a path is never parsed as code.
  const gitBash = isWindows ? CONVENTIONS.findGitBash(env, system) : undefined;
  const shell = handler.shell ?? (isWindows ? (gitBash ? "bash" : "powershell") : "sh");
  if (shell === "sh") return { file: SH, args: ["-c"], script: handler.command, cwd, env };
  if (shell === "powershell") {
    // Without the last statement PowerShell turns a script's exit 2 into 1.
    const script = `${handler.command.replace(CONVENTIONS.placeholder, "${env:$1}")}\nexit $LASTEXITCODE`;
    const file = isWindows ? (findProgram("pwsh", surroundings, system) ?? located("powershell")) : "pwsh";
    return { file, args: ["-NoProfile", "-NonInteractive", "-Command", script], cwd, env };
  }

  // Bash takes a socket on stdin for a remote login and reads .bashrc, whose greeting would spoil the reply.
  const bash = { file: "bash", args: ["--noprofile", "--norc", "-c"], script: handler.command, cwd, env };
  return isWindows ? { ...bash, file: gitBash ?? win32.join(NOWHERE, "Git Bash"), env: withForwardSlashes(env) } : bash;
}

function withForwardSlashes(env: Launch["env"]): Launch["env"] {
  const isPath = (name: string): boolean => CONVENTIONS.pathVariables.includes(name);
  return Object.fromEntries(
    Object.entries(env).map(([name, value]) => [name, isPath(name) ? value.replaceAll("\\", "/") : value]),
  );
}
