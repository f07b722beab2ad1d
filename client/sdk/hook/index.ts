/**
 * The types of a code hook.
 *
 * @example
 * import type { Hook } from "hookyard/hook";
 *
 * const guard: Hook<"PreToolUse"> = (event, { commands }) => {
 *   if (commands.some(({ program }) => program === "sudo")) return { decision: "block", reason: "No sudo." };
 * };
 * export default guard;
 */
import type { HookEvent, HookInputs, HookOutputs } from "../device/hook.ts";

export type { HookEvent, HookInputs, HookOutputs };

/** A file that the event's tool or command uses. */
export interface PathUse {
  /** Absolute, with `~` and `..` worked out. Links are not followed, and globs stay as written. */
  path: string;
  access: "read" | "write" | "delete";
  /** If it is a directory, everything in it is used too. */
  recursive?: boolean;
  /** The line might not use it after all. */
  unsure?: boolean;
}

/**
 * One program that a shell line runs. Both `sudo` and `rm` are commands of `sudo rm x`. In any of its strings, `"\0"`
 * stands for text that is known only when the line runs.
 */
export interface Command {
  /** Without its directory, in lower case. */
  program: string;
  /** With quotes removed, and variables, `~` and braces expanded. */
  args: string[];
  cwd: string;
  paths: PathUse[];
  /** What it reads from a pipe or a here-document. */
  input?: string;
}

/** What rules know of an event. Each member is worked out when it is first read. */
export interface Context {
  /** In the order in which they would start. */
  readonly commands: Command[];
  readonly paths: PathUse[];
  /** Set if the line could not be read to its end. It completes the sentence "The command ...". */
  readonly unreadable: string | undefined;
  readonly projectRoot: string | undefined;
}

// biome-ignore lint/suspicious/noConfusingVoidType: a function without a return statement has no opinion.
type Returned<Reply> = Reply | undefined | void | Promise<Reply | undefined | void>;

/** A code hook's default export. Return nothing to have no opinion. */
export type Hook<Event extends HookEvent = "PreToolUse"> = (
  event: HookInputs[Event],
  context: Context,
) => Returned<HookOutputs[Event]>;

export type PreprocessorReply = { reason?: string } & (
  | { verdict: "pass_to_agent" | "drop" | "store" }
  | { verdict: "respond"; response: string }
  | { verdict: "run_tool"; tool: string; args?: Record<string, unknown> }
);

/** The default export of an inbound pre-processor. Return nothing to pass the message on. */
export type Preprocessor = (event: HookInputs["on_inbound_message"], context: Context) => Returned<PreprocessorReply>;
