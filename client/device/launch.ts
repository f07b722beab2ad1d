import type { HandlerOf } from "../../shared/protocol/handler.ts";
import { CONVENTIONS } from "../agents/index.ts";
import type { Launch } from "./hook-process.ts";

type Command = HandlerOf<"command">;

/** Where a hook runs. */
export type Surroundings = Pick<Launch, "cwd" | "env">;

export const SH = "/bin/sh";

/** Takes nothing from the event, which reaches the process on stdin alone. */
export function launchOf(handler: Command, { cwd, env }: Surroundings, platform: string = process.platform): Launch {
  if (handler.args !== undefined) {
    const { placeholder, options } = CONVENTIONS;
    // In one pass, so that a value which looks like a placeholder stays as it is.
    const either = new RegExp(`${placeholder.source}|${options.placeholder.source}`, "g");
    const fill = (text: string): string =>
      text.replace(
        either,
        (written, name: string | undefined, key: string) => env[name ?? options.variable(key)] ?? written,
      );
    return { file: fill(handler.command), args: handler.args.map(fill), cwd, env };
  }

  // In shell form the shell reads the placeholders from its environment, so a path is never parsed as code.
  if (handler.shell === "powershell") {
    // Without the last statement PowerShell turns a script's exit 2 into 1.
    const script = `${handler.command.replace(CONVENTIONS.placeholder, "${env:$1}")}\nexit $LASTEXITCODE`;
    const file = platform === "win32" ? "powershell" : "pwsh";
    return { file, args: ["-NoProfile", "-NonInteractive", "-Command", script], cwd, env };
  }
  if (handler.shell === "bash" || platform === "win32") {
    // Bash takes a socket on stdin for a remote login and reads .bashrc, whose greeting would spoil the reply.
    const bash = { file: "bash", args: ["--noprofile", "--norc", "-c"], script: handler.command, cwd, env };
    if (platform !== "win32") return bash;
    return { ...bash, file: env[CONVENTIONS.gitBashVariable] ?? "bash", env: withForwardSlashes(env) };
  }
  return { file: SH, args: ["-c"], script: handler.command, cwd, env };
}

function withForwardSlashes(env: Launch["env"]): Launch["env"] {
  const isPath = (name: string): boolean => CONVENTIONS.pathVariables.includes(name);
  return Object.fromEntries(
    Object.entries(env).map(([name, value]) => [name, isPath(name) ? value.replaceAll("\\", "/") : value]),
  );
}
