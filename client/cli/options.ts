import { type Command, InvalidArgumentError, Option } from "commander";
import { AGENT_NAMES } from "../../shared/protocol/agent-names.ts";
import { VERDICT_LABELS } from "../../shared/protocol/labels.ts";
import { ageInMs } from "../../shared/util/age.ts";
import { JSON_OPTION } from "../base/output.ts";
import { integerBetween } from "./input.ts";

interface Named {
  id: string;
  name?: string | undefined;
}

/** A subcommand with `--json`. The one named `list` runs when none is named. */
export function subcommand(parent: Command, name: string, description: string): Command {
  return parent
    .command(name, { isDefault: name === "list" })
    .description(description)
    .option(...JSON_OPTION);
}

/** Where a group also runs by itself, commander would take a mistyped subcommand for one argument too many. */
export function refuseUnknownSubcommands(group: Command): void {
  const refuse = (word: string): never =>
    group.error(`error: unknown command '${word}'. "hookyard ${group.name()} --help" lists them.`);

  group
    .allowExcessArguments()
    .hook("preSubcommand", ({ args: [word] }, chosen) => {
      if (word !== undefined && word !== chosen.name() && !word.startsWith("-")) refuse(word);
    })
    .hook("preAction", ({ args: [word] }, chosen) => {
      if (word !== undefined && chosen === group) refuse(word);
    });
}

export function agentOption(): Option {
  return new Option("--agent <agent>", "only this agent's events").choices(AGENT_NAMES);
}

/** Also takes the words that people have just read: a table's label, and the "deny" that `send` prints. */
function verdictOption(): Option {
  const verdicts = Object.keys(VERDICT_LABELS);
  return new Option("--verdict <verdict>", "only this verdict").choices(verdicts).argParser((typed) => {
    const word = typed.toLowerCase().replace(/^deny$/, "block");
    const found = Object.entries(VERDICT_LABELS).find(([name, { text }]) => [name, text.toLowerCase()].includes(word));
    if (found) return found[0];
    throw new InvalidArgumentError(`Allowed choices are ${verdicts.join(", ")}.`);
  });
}

/** Each option has the name of the query parameter that it becomes. */
export function withTraceFilters(command: Command): Command {
  return command
    .option("--session <id>", "only this session")
    .option("--session-prefix <text>", "only sessions whose id starts so")
    .option("--sender <name>", "only events from this device, or from key/KEY_ID")
    .addOption(agentOption())
    .option("--event <name>", "only this event")
    .option("--hook <hook>", "only events on which this hook ran, by name or id")
    .addOption(verdictOption())
    .addOption(
      new Option(
        "--flag <flag>",
        "only events on which a hook failed, failed open, or in shadow mode would have acted",
      ).choices(["failed", "let_through", "would_block", "would_ask", "would_defer", "would_rewrite"]),
    )
    .option("--text <text>", "only events whose payload, replies or answer hold this text");
}

export function limitOption(): Option {
  return new Option("-n, --limit <count>", "how many to list").argParser(integerBetween(1, 1_000_000)).default(20);
}

export function rangeOption(): Option {
  return new Option("--range <range>", "how far back to look").choices(["1h", "24h", "7d"]).default("24h");
}

/** Parses `15m` as that long ago, and a date or time without a zone as the user's own. */
export function moment(text: string): string {
  const ageMs = ageInMs(text);
  const agoMs = ageMs === undefined ? undefined : Date.now() - ageMs;
  const [, day, clock = "00:00"] = /^(\d{4}-\d\d-\d\d)(?:[T ](.+))?$/.exec(text) ?? [];
  const time = new Date(agoMs ?? `${day}T${clock}`);
  if ((agoMs ?? day) !== undefined && !Number.isNaN(time.getTime())) return time.toISOString();
  throw new InvalidArgumentError("Give an age such as 15m, 2h or 3d, or a time such as 2026-04-01T09:30.");
}

/** Parses `NAME=VALUE` arguments into a JSON merge patch. A dotted name nests, and a value that is not JSON is text. */
export function patchOf(assignments: readonly string[]): Record<string, unknown> {
  const patch: Record<string, unknown> = Object.create(null);

  for (const assignment of assignments) {
    const [, path, value = ""] = /^([^=]+)=(.*)$/s.exec(assignment) ?? [];
    if (!path) throw new Error(`"${assignment}" is not a change. Write it as NAME=VALUE, or NAME=null to remove it.`);

    const names = path.split(".");
    const last = names.pop() as string;
    let holder = patch;
    for (const name of names) {
      holder[name] = Object.assign(Object.create(null), typeof holder[name] === "object" ? holder[name] : {});
      holder = holder[name] as typeof patch;
    }
    holder[last] = jsonOrText(value);
  }
  return patch;
}

function jsonOrText(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}

/** Names need not be unique, so a command that is run twice makes two items, and `pick` then takes only their ids. */
export function namesakeWarnings(earlier: readonly Named[], { id, name }: Named, noun: string): string[] {
  if (!earlier.some((other) => other.name === name && other.id !== id)) return [];
  return [
    `Warning: there was a ${noun} named "${name}" already, and now there is another.`,
    `To undo this, run: hookyard ${noun}s delete ${id}`,
  ];
}

/** The item with that id or, if only one has it, that name. */
export function pick<T extends Named>(items: T[], wanted: string, noun: string): T {
  const named = items.filter(({ name }) => name === wanted);
  const item = items.find(({ id }) => id === wanted) ?? (named.length === 1 ? named[0] : undefined);
  if (item) return item;

  if (named.length === 0) throw new Error(`There is no ${noun} "${wanted}". "hookyard ${noun}s" lists them.`);
  throw new Error(
    `Several ${noun}s are named "${wanted}". Give one of their ids: ${named.map(({ id }) => id).join(", ")}.`,
  );
}
