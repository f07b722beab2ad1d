import { MAX_PATH_CHARS } from "../glob.ts";
import { type Arguments, hasOption, optionValues, readArguments } from "./arguments.ts";
import { type Access, ANY_WORDS, baseName, byProgram, type FileUse, isKnown, UNKNOWN } from "./command.ts";
import { readSearch } from "./find.ts";
import { expandTilde, parentOf, resolvePath } from "./paths.ts";

/** The files that a program uses, with paths as its arguments give them. */
type Usage = (parsed: Arguments, args: readonly string[]) => FileUse[];

function uses(access: Access, paths: readonly string[], recursive = false): FileUse[] {
  return paths.map((path) => ({ path, access, recursive }));
}

const usesNone: Usage = () => [];

/** A program that the table does not know is taken to read whatever it is given, as in `-F file=@notes.txt`. */
const readsAll: Usage = ({ operands, options }) => {
  const words = [...operands, ...options.map(({ value }) => value ?? "")];
  const pathIn = (word: string): string =>
    /^(?:[\w-]*=[@<]?|@|fileb?:\/\/)([^;]+)/.exec(word)?.[1] ?? (word.includes("://") ? "" : word);
  return uses("read", words.map(pathIn));
};

/** The first operand is a pattern or a program, unless an option gave one. */
function afterPattern(parsed: Arguments): string[] {
  const operands = parsed.operands.filter(Boolean);
  return hasOption(parsed, "-e", "-E", "--regexp", "--expression", "-f", "--files") ? operands : operands.slice(1);
}

const edits: Usage = (parsed) => {
  const files = afterPattern(parsed);
  return [...uses("read", files), ...(hasOption(parsed, "--in-place", "-i") ? uses("write", files) : [])];
};

function copies(parsed: Arguments, sourceAccess: Access[] = ["read"]): FileUse[] {
  const [directory] = optionValues(parsed, "-t", "--target-directory");
  const target = directory ?? parsed.operands.at(-1) ?? ".";
  const sources = directory === undefined ? parsed.operands.slice(0, -1) : parsed.operands;
  const isLocal = (path: string): boolean => !/^[^/]*:/.test(path);
  // Whether the target is a directory cannot be told, so both readings count.
  const written = isLocal(target) ? [target, ...sources.map((source) => `${target}/${baseName(source)}`)] : [];
  return [...sourceAccess.flatMap((access) => uses(access, sources.filter(isLocal), true)), ...uses("write", written)];
}

const git: Usage = (parsed) => {
  const paths = parsed.operands.slice(1);
  switch (parsed.subcommand) {
    case "add":
    case "blame":
    case "diff":
      return uses("read", paths);
    case "cat-file":
    case "show":
      return uses(
        "read",
        paths.map((path) => path.slice(path.indexOf(":") + 1)),
      );
    case "grep":
      return uses("read", afterPattern({ ...parsed, operands: paths }));
    case "log":
      return hasOption(parsed, "-p") ? uses("read", paths) : [];
    case "checkout":
    case "mv":
    case "restore":
      return uses("write", paths);
    case "rm":
      return hasOption(parsed, "--cached") ? [] : uses("delete", paths, hasOption(parsed, "-r"));
    default:
      return uses("read", optionValues(parsed, "-F"));
  }
};

const USAGES = byProgram<Usage>({
  [`: [ [[ alias basename cd command declare df dirname du echo eval exit export false fd file help kill local ls lsblk lsof man
    popd printf pushd pwd read readlink readonly realpath return set sleep ssh stat test tr trap tree true type unset wc whereis
    which`]: usesNone,
  "rm rmdir unlink": (parsed, args) =>
    uses(
      "delete",
      parsed.operands,
      hasOption(parsed, "--recursive") || args.indexOf(ANY_WORDS) < args.lastIndexOf(ANY_WORDS),
    ),
  "rimraf del del-cli trash trash-put srm": ({ operands }) => uses("delete", operands, true),
  "shred truncate": ({ operands }) => uses("delete", operands),
  "tee touch mkdir sponge": ({ operands }) => uses("write", operands),
  "chmod chown chgrp chattr": (parsed) => {
    // A mode such as `-x` is read as an option.
    const files = hasOption(parsed, "-r", "-w", "-x") ? parsed.operands : parsed.operands.slice(1);
    return uses("write", files, hasOption(parsed, "--recursive"));
  },
  "vi vim nvim nano emacs ed ex": ({ operands }) => [...uses("read", operands), ...uses("write", operands)],
  "cp install ln scp": (parsed) => {
    const wiped = parsed.operands[0] === "/dev/null" ? parsed.operands.slice(1) : [];
    return [...copies(parsed), ...uses("delete", wiped)];
  },
  mv: (parsed) => {
    // What is moved is still there, unless it went nowhere.
    const isLost = parsed.operands.at(-1) === "/dev/null";
    return copies(parsed, ["read", isLost ? "delete" : "write"]);
  },
  rsync: (parsed) => {
    if (hasOption(parsed, "--dry-run")) return [];
    const mirrors = parsed.options.some(({ name }) => name.startsWith("--del"));
    const target = parsed.operands.slice(-1).filter((path) => !path.includes(":"));
    return [...copies(parsed), ...(mirrors ? uses("delete", target, true) : [])];
  },
  dd: (_, args) => {
    const named = (key: string): string[] => args.filter((arg) => arg.startsWith(key)).map((arg) => arg.slice(3));
    return [...uses("read", named("if=")), ...uses("write", named("of="))];
  },
  "tar zip 7z": (parsed) => {
    const [directory] = optionValues(parsed, "-C");
    const paths = parsed.operands.map((path) => (directory && !path.startsWith("/") ? `${directory}/${path}` : path));
    return [...uses("read", paths, true), ...(hasOption(parsed, "--remove-files") ? uses("delete", paths, true) : [])];
  },
  "grep egrep fgrep zgrep rg ag ack": (parsed) => {
    const included = optionValues(parsed, "--include", "-f");
    return [...uses("read", afterPattern(parsed), true), ...uses("read", included)];
  },
  "sed gsed awk gawk yq perl ruby": edits,
  jq: (parsed) => uses("read", afterPattern({ ...parsed, options: [] })),
  "curl wget": (parsed, args) => {
    const saved = optionValues(parsed, "-o", "--output", "-O", "--output-document").filter((path) => path !== "-");
    const remoteNames = parsed.operands.filter((url) => url.includes("://")).map((url) => baseName(url));
    const named = saved.length === 0 && !args.some((arg) => arg.endsWith("-")) ? remoteNames : [];
    const read = readsAll(parsed, args).filter(({ path }) => !saved.includes(path));
    return [...read, ...uses("write", saved), ...uses("write", named).map((use) => ({ ...use, unsure: true }))];
  },
  openssl: (parsed) => [...uses("read", parsed.operands), ...uses("write", optionValues(parsed, "-out", "-keyout"))],
  find: (_, args) => {
    const { deletes, found } = readSearch(args);
    return deletes ? uses("delete", found, true) : [];
  },
  git,
});

/** The files that a command's arguments name. */
export function filesOf(program: string, args: readonly string[], cwd: string, home: string): FileUse[] {
  if (args.length === 0) return [];
  // `$RM -rf x` is most likely what it looks like.
  const looksLikeRm = !isKnown(program) && args.some((arg) => /^-(?:[rR]f|f[rR])$/.test(arg));
  const name = looksLikeRm ? "rm" : program;
  const usage = USAGES.get(name) ?? readsAll;
  if (usage === usesNone) return [];

  const parsed = readArguments(name, args);
  const directory = name === "git" ? optionValues(parsed, "-C").reduce(resolvePath, cwd) : cwd;

  const files: FileUse[] = [];
  for (const use of usage(parsed, args)) {
    if (use.path === "" || use.path.length > MAX_PATH_CHARS) continue;
    // The shell leaves the `~` of `of=~/x` to the program. One that is a whole argument was quoted.
    const word = use.path.startsWith("~") && !args.includes(use.path) ? expandTilde(use.path, home) : use.path;
    use.path = resolvePath(directory, word === ANY_WORDS ? UNKNOWN : word);
    if (looksLikeRm) use.unsure = true;
    files.push(use);
    if (use.access === "delete") files.push(...emptiedBy(use));
  }
  return files;
}

/** To delete `dir/*` is to lose `dir`, and so is `dir/$NAME` if the name turns out empty. */
function emptiedBy(use: FileUse): FileUse[] {
  const emptied = use.path.replace(/(?:\/(?:\*{1,2}|\*\.\*))+$/, "");
  if (emptied !== use.path) return [{ ...use, path: emptied || "/", recursive: true }];
  if (!use.recursive || !use.path.endsWith(`/${UNKNOWN}`)) return [];
  return [{ ...use, path: parentOf(use.path), unsure: true }];
}
