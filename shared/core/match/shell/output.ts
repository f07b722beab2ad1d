import { hasOption, readArguments } from "./arguments.ts";
import { baseName, byProgram, type Command, isKnown, type Places, SOME_NAME, UNKNOWN } from "./command.ts";
import { readSearch } from "./find.ts";
import { parentOf, resolvePath } from "./paths.ts";

type Printer = (command: Command, places: Places) => string | undefined;

function operandsOf({ program, args }: Command): string[] {
  return readArguments(program, args).operands;
}

function unescaped(text: string): string {
  return text.replace(/\\(?:x([\da-f]{2})|([0-7]{3})|([nt]))/gi, (_, hex?: string, octal?: string, letter?: string) => {
    if (letter) return letter === "n" ? "\n" : "\t";
    return String.fromCharCode(hex ? Number.parseInt(hex, 16) : Number.parseInt(octal ?? "", 8));
  });
}

/** A format is used again while arguments are left, which a format of this length could make costly. */
const MAX_REPEATED_FORMAT_CHARS = 100;

const printf: Printer = ({ args }) => {
  const [format = "", ...values] = args[0] === "--" ? args.slice(1) : args;
  let next = 0;
  const round = (): string =>
    unescaped(format.replace(/\\0(?!\d)/g, "\n")).replace(/%[-\d.]{0,8}[a-z]/g, () => values[next++] ?? "");
  let text = round();
  while (next > 0 && next < values.length && format.length <= MAX_REPEATED_FORMAT_CHARS) text += round();
  return text;
};

const PRINTERS = byProgram<Printer>({
  echo: ({ args }) => {
    const start = args.findIndex((arg) => !/^-[neE]+$/.test(arg));
    return `${unescaped(start === -1 ? "" : args.slice(start).join(" "))}\n`;
  },
  printf,
  ": cd true false": () => "",
  pwd: ({ cwd }) => cwd,
  mktemp: () => `/tmp/tmp.${SOME_NAME}`,
  "date whoami id hostname uname uuidgen seq nproc pgrep pidof lsof wc": () => SOME_NAME,
  which: (command) => operandsOf(command)[0],
  command: ({ args }) => (args[0] === "-v" ? args[1] : undefined),
  basename: ({ args: [path = ""] }) => (isKnown(baseName(path)) ? baseName(path) : SOME_NAME),
  dirname: ({ args: [path = ""] }) => (path.includes("/") || !isKnown(path) ? parentOf(path) : "."),
  "realpath readlink": (command) => resolvePath(command.cwd, operandsOf(command)[0] ?? UNKNOWN),
  cat: (command) => {
    const [file = "-", ...others] = operandsOf(command);
    return others.length > 0 ? undefined : file === "-" ? command.input : file === "/dev/null" ? "" : undefined;
  },
  "tee sort uniq xargs": ({ input }) => input,
  // These pass on some of their lines, so a list of everything becomes a list of something.
  "head tail grep egrep rg": (command) => {
    const parsed = readArguments(command.program, command.args);
    if (!hasOption(parsed, "-l", "-L", "--files")) return command.input?.replace(/(?<=^|\/)\*$/gm, SOME_NAME);
    return `${parsed.operands[1] ?? "."}/${SOME_NAME}`;
  },
  base64: ({ args, input = UNKNOWN }) => {
    const encoded = input.replace(/\s/g, "");
    const decodes = args.some((arg) => /^(?:-d|-D|--decode)$/.test(arg));
    return decodes && encoded.length % 4 === 0 && /^[a-z\d+/]+={0,2}$/i.test(encoded) ? atob(encoded) : undefined;
  },
  ls: (command) => operandsOf(command).join("\n") || "*",
  find: ({ args }) => readSearch(args).found.join("\n"),
  git: ({ args, cwd }, { projectRoot }) => {
    if (args.includes("--show-toplevel")) return projectRoot ?? cwd;
    if (args.includes("--git-dir")) return `${projectRoot ?? cwd}/.git`;
    return args[0] === "ls-files" && args.slice(1).every((arg) => arg === "-z")
      ? "*"
      : args[0] === "config"
        ? undefined
        : SOME_NAME;
  },
  "docker podman kubectl": ({ args }) =>
    args.some((arg) => /^(?:ps|ls|images|get)$/.test(arg)) ? SOME_NAME : undefined,
});

/** What a command prints, as far as that can be told without running it. */
export function outputOf(command: Command, places: Places): string {
  return PRINTERS.get(command.program)?.(command, places) ?? UNKNOWN;
}
