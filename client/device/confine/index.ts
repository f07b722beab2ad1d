import { dirname, isAbsolute, normalize, resolve } from "node:path";
import type { CallResult } from "../../../shared/protocol/device-frames.ts";
import type { HandlerOf } from "../../../shared/protocol/handler.ts";
import { type Failure, failed } from "../../../shared/protocol/outcome.ts";
import { CONVENTIONS } from "../../agents/index.ts";
import { findProgram, type System, THIS_SYSTEM } from "../../base/find-program.ts";
import type { Launch } from "../hook-process.ts";
import { launchOf, SH, type Surroundings } from "../launch.ts";
import type { LocalHook } from "../local-hook.ts";
import { scriptsRunBy } from "../programs.ts";
import { bubblewrap } from "./bubblewrap.ts";
import type { Confinement, Confiner } from "./confinement.ts";
import { seatbelt } from "./seatbelt.ts";

type Command = HandlerOf<"command">;

const CONFINERS: Partial<Record<NodeJS.Platform, Confiner>> = { linux: bubblewrap, darwin: seatbelt };

/** This machine's sandbox, or why it has none. */
export function findSandbox(system: System = THIS_SYSTEM): { confiner: Confiner; program: string } | { lack: string } {
  const confiner = CONFINERS[system.platform];
  if (!confiner) return { lack: "Only Linux and macOS have one." };
  // On the device's own PATH, since a project can change a session's.
  const program = findProgram(confiner.program, { cwd: "/", env: process.env }, system);
  return program
    ? { confiner, program }
    : { lack: `${confiner.program} is not on the device's PATH. ${confiner.advice}` };
}

/** How to start a command that has `sandbox`, or why this machine cannot. */
export function confinedLaunch(
  hook: LocalHook,
  handler: Command,
  surroundings: Surroundings,
  system: System = THIS_SYSTEM,
): Launch | Failure {
  const sandbox = findSandbox(system);
  if ("lack" in sandbox) return noSandbox(hook, sandbox.lack);

  const { confiner, program } = sandbox;
  const env = {
    ...harmlessVariables(handler, surroundings),
    // The Node that runs the device may lie in the user's home, where a version manager put it.
    PATH: [...confiner.path, dirname(process.execPath)].join(":"),
    LANG: "C.UTF-8",
  };
  const script = confiner.script(program, confinementOf(hook, handler, surroundings));
  return { file: SH, args: ["-c"], script, cwd: "/", env };
}

/** A sandbox that cannot be set up, as where user namespaces are switched off, ends like a command that failed. */
export function withSandboxFailure(result: CallResult, hook: LocalHook): CallResult {
  if (result.kind !== "process" || result.exitCode === 0) return result;
  const isOwn = result.stderr.startsWith(`${CONFINERS[process.platform]?.program}: `);
  return isOwn ? noSandbox(hook, result.stderr.trim()) : result;
}

function confinementOf({ pluginRoot }: LocalHook, handler: Command, surroundings: Surroundings): Confinement {
  const { file, args, script } = launchOf(handler, surroundings);
  const scripts = [...new Set(scriptsRunBy(handler, surroundings).map(normalize))];
  const files = scripts.map((name) => ({ name, target: resolve(surroundings.cwd, name) }));
  return {
    words: [file, ...args, ...(script === undefined ? [] : [script])],
    readable: [process.execPath, ...files.map(({ target }) => target), ...(pluginRoot ? [pluginRoot] : [])],
    // A link must stay inside the scratch folder.
    links: files.filter(({ name }) => !isAbsolute(name) && !name.startsWith("../")),
  };
}

/** Any other variable may hold a secret, whatever its name. */
function harmlessVariables({ options = {} }: Command, { env }: Surroundings): Launch["env"] {
  const plainOptions = Object.keys(options).filter((key) => !options[key]?.sensitive);
  const names = [
    CONVENTIONS.projectVariable,
    CONVENTIONS.pluginRootVariable,
    ...plainOptions.map(CONVENTIONS.options.variable),
  ];
  return Object.fromEntries(Object.entries(env).filter(([name]) => names.includes(name)));
}

function noSandbox({ definition }: LocalHook, cause: string): Failure {
  const message = `The hook "${definition.name}" did not run, because its sandbox could not be set up. ${cause}`;
  return { ...failed("not_started", message), notice: message };
}
