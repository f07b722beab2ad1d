import { optionValues, readArguments } from "./arguments.ts";
import { ANY_WORDS, byProgram, type Command, isKnown, UNKNOWN, wordSet } from "./command.ts";
import { readSearch } from "./find.ts";
import { checkProduct, TooMuch } from "./limits.ts";
import { isWrapper, wrappedStarts } from "./wrappers.ts";

/** Something that a command runs in its turn. */
export type Inner = (
  | { kind: "words"; words: string[] }
  /** Code, given as text, or in a file, or else on the command's input. `args` starts with `$0`. */
  | { kind: "shell" | "other"; text?: string | undefined; file?: string | undefined; args?: string[] }
) & {
  cwd?: string | undefined;
  /** `NAME=value` words. */
  environment?: string[];
  /** It runs on another machine or in a container. */
  elsewhere?: "host" | "container";
};

type Runner = (command: Command) => Inner[];

/** An option that a wrapper is not known to have is read both with a value and without. */
const MAX_READINGS = 16;
const ASSIGNMENT = /^\w+=/;

function run(words: string[], more?: Partial<Pick<Inner, "cwd" | "environment" | "elsewhere">>): Inner[] {
  return words.length > 0 ? [{ kind: "words", words, ...more }] : [];
}

function line(text: string | undefined): Inner[] {
  return text === undefined ? [] : [{ kind: "shell", text }];
}

/** The words from the first that is neither an option, the value of one of `valued`, nor an assignment. */
function afterOptions(args: readonly string[], valued: ReadonlySet<string>): string[] {
  let index = 0;
  for (let word = args[0]; word !== undefined && /^-.|^\w+=/.test(word); word = args[index]) {
    index += valued.has(word) ? 2 : 1;
  }
  return args.slice(index);
}

function valueAfter(args: readonly string[], option: RegExp): string | undefined {
  const index = args.findIndex((arg) => option.test(arg));
  return index === -1 ? undefined : (/^--[\w-]+=(.*)/s.exec(args[index] ?? "")?.[1] ?? args[index + 1]);
}

const SHELL_VALUED = wordSet("-o -O -eo -euo -euxo -exo --rcfile --init-file");

const shell: Runner = ({ args }) => {
  const operands = afterOptions(
    args.map((arg) => arg.replace(/^(\w+)=/, " $1=")),
    SHELL_VALUED,
  );
  const options = args.slice(0, args.length - operands.length);
  const has = (letter: string): boolean =>
    options.some((option) => /^-[a-z]+$/i.test(option) && option.includes(letter));
  const [first, ...rest] = operands;

  if (has("n") || options.includes("--version")) return [];
  if (has("c")) return [{ kind: "shell", text: first ?? UNKNOWN, args: rest }];
  if (has("s") || first === "-") return [{ kind: "shell", args: ["sh", ...operands] }];
  return [{ kind: "shell", file: first, args: operands }];
};

const interpreter: Runner = ({ args, program }) => {
  const option = program.startsWith("python") ? /^-[a-zA-Z]?c$/ : /^(?:-[a-z]{0,3}[eE]|-p|--eval|--print|eval)$/;
  const text = valueAfter(args, program === "php" ? /^-r$/ : option);
  if (text !== undefined) return [{ kind: "other", text }];

  const [first, ...rest] = afterOptions(args, wordSet("-r --require --import"));
  if (args.includes("-m")) return run(args.slice(args.indexOf("-m") + 1));
  return [{ kind: "other", file: first === "-" ? undefined : first, args: rest }];
};

const PACKAGE_VALUED = wordSet(
  "-p --package --filter -F -C --dir --cwd --prefix -w --workspace --with --from -e -f -n",
);

/** `npx tool`, or with `verbs`, `pnpm exec tool`. */
function launcher(verbs?: string): Runner {
  const known = wordSet(verbs ?? "");
  return ({ args, program }) => {
    const operands = afterOptions(args, PACKAGE_VALUED);
    const hasVerb = known.has(operands[0] ?? "");
    // These also run a package's program by its bare name.
    const isBare =
      /^(?:pnpm|yarn)$/.test(program) && /^(?:rimraf|prisma|wrangler|cdk|supabase)$/.test(operands[0] ?? "");
    if (verbs && !hasVerb && !isBare) return [];

    const [name, ...rest] = hasVerb ? afterOptions(operands.slice(1), PACKAGE_VALUED) : operands;
    if (name === undefined) return [];
    const environment = args.filter((arg) => ASSIGNMENT.test(arg));
    return args.includes("-c") && name.includes(" ")
      ? line(name)
      : run([name.replace(/(?<=.)@.*/, ""), ...rest], { environment });
  };
}

const CONTAINER_VALUED =
  wordSet(`-e --env --env-file -u --user -w --workdir -v --volume -p --publish --name --network --mount
  --entrypoint --platform -f --file --context`);

const container: Runner = ({ args }) => {
  const verb = args.findIndex((arg) => arg === "exec" || arg === "run");
  return verb === -1
    ? []
    : run(afterOptions(args.slice(verb + 1), CONTAINER_VALUED).slice(1), { elsewhere: "container" });
};

/** `xargs` and `parallel` put the items of their input in the place of a mark, or else after the other words. */
function withItems(words: string[], items: string[], mark: string | undefined): Inner[] {
  if (mark === undefined || !words.some((word) => word.includes(mark))) return run([...words, ...items]);
  checkProduct(words, items);
  if (words.every((word) => word === mark || !word.includes(mark))) {
    return run(words.flatMap((word) => (word === mark ? items : word)));
  }
  return items.flatMap((item) => run(words.map((word) => word.replaceAll(mark, () => item))));
}

function itemsOf(input = UNKNOWN): string[] {
  return input.split(/\s+/).filter(Boolean);
}

const wrapper: Runner = ({ program, args, input }) => {
  if (program === "command" && /^-[vV]$/.test(args[0] ?? "")) return [];
  const words = [program, ...args];
  const starts = wrappedStarts(words, 0);
  if (!starts) {
    const at = args.findIndex((arg) => /^(?:-[a-z]*[cS]|--com|--split)/.test(arg));
    return line(
      args
        .slice(at)
        .join(" ")
        .replace(/^(?:--[\w-]+=?|-[a-z]*?[cS])/, ""),
    );
  }
  if (starts.length === 0 && program === "sudo" && args.some((arg) => /^-[is]$/.test(arg))) return [{ kind: "shell" }];

  if (starts.length > MAX_READINGS) throw new TooMuch("has too many wrappers, or options of theirs");

  // A number is a duration or a priority.
  return starts
    .filter((start) => !/^[\d.]+[smhd]?$/.test(words[start] ?? ""))
    .flatMap((start) => {
      const [own, inner] = [words.slice(1, start), words.slice(start)];
      if (program === "watch") return line(inner.join(" "));
      if (program === "xargs") {
        const mark = valueAfter(own, /^-[IJ]$/) ?? own.find((word) => /^-I./.test(word))?.slice(2);
        return withItems(inner, itemsOf(input), mark ?? "{}");
      }
      const cwd = program === "env" || program === "sudo" ? valueAfter(own, /^(?:-[CD]$|--chdir)/) : undefined;
      return run(inner, { cwd, environment: own.filter((word) => ASSIGNMENT.test(word)) });
    });
};

const RUNNERS = byProgram<Runner>({
  "sh bash zsh dash ksh ash fish": shell,
  "python python2 python3 node ruby perl php deno": interpreter,
  tmux: ({ args }) =>
    /^(?:new|split)/.test(args[0] ?? "") ? line(args.at(-1)?.includes(" ") ? args.at(-1) : undefined) : [],
  "su runuser": ({ args }) => [{ kind: "shell", text: valueAfter(args, /^(?:-[a-z]*c$|--command)/) }],
  "npx bunx pnpx uvx busybox caffeinate cross-env dotenv shx xcrun arch chronic unbuffer": launcher(),
  "npm pnpm yarn bun": launcher("exec dlx x"),
  "uv poetry pipenv pipx pdm conda bundle": launcher("run exec"),
  "docker podman nerdctl docker-compose": container,
  "kubectl oc": ({ args }) =>
    args.includes("--") ? run(args.slice(args.indexOf("--") + 1), { elsewhere: "container" }) : [],
  ssh: ({ args }) => {
    const words = afterOptions(args, wordSet("-i -o -F -J -l -p -L -R -D")).slice(1);
    return [{ kind: "shell", text: words.length > 0 ? words.join(" ") : undefined, elsewhere: "host" }];
  },
  find: ({ args }) => {
    const { commands, found } = readSearch(args);
    checkProduct(commands.flat(), found);
    return commands.flatMap((words) => withItems(words, found, "{}"));
  },
  parallel: ({ args, input }) => {
    const words = afterOptions(args, wordSet("-j --jobs -n"));
    const mark = words.indexOf(":::");
    const [command, items] = mark === -1 ? [words, itemsOf(input)] : [words.slice(0, mark), words.slice(mark + 1)];
    return withItems(itemsOf(command.join(" ")), items, "{}");
  },
  git: ({ args }) => {
    if (!args.some((arg) => /alias\.|^(?:foreach|rebase)$/.test(arg))) return [];
    const parsed = readArguments("git", args);
    const aliases = optionValues(parsed, "-c").flatMap((setting) => /^alias\.[\w-]+=(.*)/s.exec(setting)?.[1] ?? []);
    const foreach = parsed.subcommand === "submodule" ? args.indexOf("foreach") : -1;
    return [
      ...aliases.flatMap((alias) => line(alias.startsWith("!") ? alias.slice(1) : `git ${alias}`)),
      ...(foreach === -1 ? [] : line(afterOptions(args.slice(foreach + 1), new Set()).join(" "))),
      ...(parsed.subcommand === "rebase" ? line(valueAfter(args, /^(?:-x$|--exec)/)) : []),
    ];
  },
});

/** What a command runs besides itself: the `rm` of `sudo rm`, the line of `bash -c`, and the like. */
export function innerOf(command: Command): Inner[] {
  const { program, args } = command;
  if (isWrapper(program)) return wrapper(command);
  // `$SUDO rm …`: the variable may be empty.
  if (program === ANY_WORDS && isKnown(args[0] ?? UNKNOWN)) return /^\w/.test(args[0] ?? "") ? run(args) : [];
  return RUNNERS.get(program.replace(/^(python3)\.\d+$/, "$1"))?.(command) ?? [];
}

/** The arguments that are not passed on: `x` is no file of `sudo` in `sudo cat x`, and `cat x` none of `sh -c`. */
export function ownArguments({ program, args }: Command, inner: readonly Inner[]): readonly string[] {
  const [first] = inner;
  if (!first || program === "find" || program === "git") return args;
  if (first.kind === "words") return args.slice(0, Math.max(0, args.length - first.words.length));
  if (first.text === undefined) return args;
  return first.kind === "shell" ? [] : args.map((arg) => (arg === first.text ? "" : arg));
}
