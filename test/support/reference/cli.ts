import type { Command } from "commander";
import { createProgram } from "../../../client/cli/program.ts";
import { code, described, page, table } from "./markdown.ts";

export function cliPage() {
  const program = createProgram();
  const commands = subcommandsOf(program);
  const jobs = [...new Set(commands.map((command) => command.helpGroup()))];

  return page(
    "Commands",
    "This is what `hookyard --help` and each command's `--help` print.",
    notesOf(program),
    ...jobs.flatMap((job) => [
      `## ${job.replace(/:$/, "")}`,
      ...commands.filter((command) => command.helpGroup() === job).flatMap((command) => section(command)),
    ]),
  );
}

/** Without the `help` command that commander adds. */
function subcommandsOf(command: Command) {
  return command
    .createHelp()
    .visibleCommands(command)
    .filter((child) => command.commands.includes(child));
}

function section(command: Command, parents: string[] = []): string[] {
  const help = command.createHelp();
  const path = [...parents, command.name()];
  const name = path.join(" ");
  const options = help.visibleOptions(command).filter((option) => command.options.includes(option));
  const rows = [
    ...command.registeredArguments
      .filter(({ description }) => description)
      .map((argument) => [code(argument.name()), help.argumentDescription(argument)]),
    ...options
      .filter(({ long }) => long !== "--json")
      .map((option) => {
        described(`${name} ${option.flags}`, option.description);
        return [code(option.flags), help.optionDescription(option)];
      }),
  ];
  const usage = [
    ...command.registeredArguments.map((argument) => {
      const word = argument.name() + (argument.variadic ? "..." : "");
      return argument.required ? `<${word}>` : `[${word}]`;
    }),
    ...(options.some(({ long }) => long === "--json") ? ["[--json]"] : []),
  ];

  return [
    `${"#".repeat(path.length + 2)} ${name}`,
    `${code(["hookyard", name, ...usage].join(" "))}: ${described(name, command.description())}.`,
    rows.length > 0
      ? table(
          ["Argument", "Meaning"],
          rows.map(([term, meaning]) => [term, meaning.replace(/[*<~]/g, "\\$&")]),
        )
      : "",
    notesOf(command),
    ...subcommandsOf(command).flatMap((child) => section(child, path)),
  ];
}

/** What `addHelpText` puts after the options. */
function notesOf(command: Command) {
  let text = "";
  command.emit("afterHelp", { command, write: (more: string) => (text += more) });
  return text && `\`\`\`\n${text.trim()}\n\`\`\``;
}
