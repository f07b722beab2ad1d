import { byProgram, wordSet } from "./command.ts";

export interface Option {
  /** With its dashes, and in the long form if the table has one. */
  name: string;
  value?: string | undefined;
}

/** A command's arguments as its program reads them. */
export interface Arguments {
  /** `-rf` is two. A `--` is one too. */
  options: Option[];
  operands: string[];
  /** The first operand that the table knows as a subcommand of the program. */
  subcommand?: string | undefined;
}

/** No list needs to be complete. The value of any other option is read as an operand. */
interface Syntax {
  /** Options that take a value. */
  valued?: string;
  /** Options whose value is a message or a pattern, and so names no file and no subcommand. */
  prose?: string;
  subcommands?: string;
  /** Long options that may be cut short, each with its short forms after a `/`. */
  long?: string;
  /** `-destroy` is one option, and the same as `--destroy`. */
  unbundled?: true;
}

const KUBECTL_VERBS = `annotate api-resources apply auth config cp create delete describe diff drain edit exec explain get
  help label logs patch port-forward replace rollout run scale set top wait`;

const SYNTAX: Record<string, Syntax> = {
  git: {
    valued: "-C -c --git-dir --work-tree --namespace",
    prose: "--message --grep --author --format --pretty",
    subcommands: `add am apply bisect blame branch cat-file check-ignore checkout cherry-pick clean clone commit config diff
      fetch filter-branch filter-repo gc grep help init log ls-files merge mv notes prune pull push rebase reflog remote
      reset restore rev-parse revert rm show stash status submodule switch tag update-index update-ref worktree`,
  },
  "git add": { long: "--force/f" },
  "git branch": { long: "--force/f --delete/d" },
  "git checkout": { valued: "-b -B", long: "--force/f" },
  "git clean": { prose: "-e", long: "--force/f --dry-run/n" },
  "git commit": { valued: "-F", prose: "-m --message", long: "--no-verify/n --all/a --amend" },
  "git grep": { prose: "-e" },
  "git log": { prose: "-S -G --grep --author --format --pretty" },
  "git merge": { prose: "-m --message" },
  "git push": { valued: "-o", long: "--force/f --force-with-lease --delete/d --dry-run/n --mirror --prune" },
  "git reset": { long: "--hard --merge" },
  "git restore": { valued: "-s --source", long: "--staged/S --worktree/W" },
  "git rm": { long: "--force/f --cached" },
  "git stash": { prose: "-m --message" },
  "git switch": { valued: "-c -C", long: "--force/f --discard-changes" },
  "git tag": { prose: "-m --message", long: "--force/f --delete/d" },
  "git worktree": { long: "--force/f" },
  "gh glab": { prose: "-t --title -b --body -n --notes -d --description -S --search -q --jq -m --message" },
  rm: { long: "--recursive/r/R --force/f" },
  "cp mv ln install": { valued: "-t --target-directory -m", long: "--recursive/r/R --archive/a" },
  "chmod chown chgrp": { long: "--recursive/R" },
  "truncate shred": { valued: "-s --size -n -r" },
  rsync: { valued: "-e --rsh", prose: "--include --filter", long: "--dry-run/n" },
  tar: { valued: "-f --file -C" },
  zip: { prose: "-x" },
  "grep egrep fgrep zgrep": {
    valued: "-f -A -B -C -m",
    prose: "-e --regexp --exclude-dir",
    long: "--recursive/r/R",
  },
  "rg ag ack": { valued: "-f -A -B -C -m -t -T --type", prose: "-e --regexp -g --glob --iglob -r --replace" },
  "sed gsed": { valued: "-f", prose: "-e --expression", long: "--in-place/i" },
  "awk gawk": { valued: "-f", prose: "-F -v" },
  "perl ruby": { prose: "-e -E" },
  curl: {
    valued: "-o --output -T --upload-file -d --data -F --form -X --request",
    prose: "-H --header --data-raw -w -A -u",
  },
  wget: { valued: "-O --output-document -P" },
  "ssh scp sftp": { valued: "-i -o -F -J -l -P -L -R -D" },
  "kubectl oc": { valued: "-n --namespace --context --kubeconfig -o -l -c", subcommands: KUBECTL_VERBS },
  helm: {
    valued: "-n --namespace --kube-context",
    subcommands:
      "del delete get help history install lint list plugin repo rollback search status template uninstall upgrade",
  },
  "docker podman nerdctl": {
    valued: "--context -H --host",
    subcommands: "build compose container exec help image inspect logs network ps pull push rm rmi run system volume",
  },
  "terraform tofu terragrunt": {
    unbundled: true,
    subcommands: "apply destroy fmt import init output plan show state validate workspace",
  },
  openssl: { unbundled: true, valued: "-out -keyout" },
  "find go java xcodebuild ffmpeg": { unbundled: true },
};

interface Grammar {
  valued: Set<string>;
  prose: Set<string>;
  subcommands: Set<string>;
  /** From each spelling to the long form. */
  spellings: Map<string, string>;
  unbundled: boolean;
}

/** In any program, these give a pattern for what is left alone. */
const EXCLUDING = "--exclude --ignore --ignore-pattern --ignore-glob";

const PLAIN = grammarOf({});
const GRAMMARS = new Map<string, Grammar>();
for (const [key, syntax] of Object.entries(SYNTAX)) {
  const grammar = grammarOf(syntax);
  for (const name of key.startsWith("git ") ? [key] : byProgram({ [key]: grammar }).keys()) GRAMMARS.set(name, grammar);
}

function grammarOf({ valued = "", prose = "", subcommands = "", long = "", unbundled }: Syntax): Grammar {
  const spellings = new Map<string, string>();
  const entries = [...wordSet(long)].map((entry) => entry.split("/"));
  for (const [name = "", ...letters] of entries) {
    for (const letter of letters) spellings.set(`-${letter}`, name);
    for (let end = 4; end < name.length; end++) {
      if (!spellings.has(name.slice(0, end))) spellings.set(name.slice(0, end), name);
    }
    spellings.set(name, name);
  }
  return {
    valued: wordSet(`${valued} ${prose} ${EXCLUDING}`),
    prose: wordSet(`${prose} ${EXCLUDING}`),
    subcommands: wordSet(subcommands),
    spellings,
    unbundled: !!unbundled,
  };
}

/** Messages and patterns are left out: their options have no value. */
export function readArguments(program: string, args: readonly string[]): Arguments {
  const result: Arguments = { options: [], operands: [] };
  let grammar = GRAMMARS.get(program) ?? PLAIN;
  let optionsEnded = false;
  let next = 0;

  const add = (written: string, attached?: string): void => {
    const value = attached ?? (grammar.valued.has(written) ? args[next++] : undefined);
    const name = grammar.spellings.get(written) ?? written;
    result.options.push({ name, value: grammar.prose.has(written) ? undefined : value });
  };

  while (next < args.length) {
    const word = args[next++] as string;
    if (optionsEnded || word.length < 2 || !word.startsWith("-")) {
      result.operands.push(word);
      if (result.subcommand === undefined && grammar.subcommands.has(word)) {
        result.subcommand = word;
        grammar = GRAMMARS.get(`${program} ${word}`) ?? grammar;
      }
    } else if (word.startsWith("--") || grammar.unbundled) {
      const option = grammar.unbundled ? word.replace(/^--(?=.)/, "-") : word;
      const equals = option.indexOf("=");
      if (equals === -1) add(option);
      else add(option.slice(0, equals), option.slice(equals + 1));
      optionsEnded = word === "--";
    } else {
      const bundle = word.slice(1);
      for (const letter of new Set(bundle)) {
        const name = `-${letter}`;
        const rest = bundle.slice(bundle.indexOf(letter) + letter.length);
        // In `-ofile` and `-n5`, what follows the letter is its value.
        const isLast = grammar.valued.has(name) || !/^[a-z]/i.test(rest);
        add(name, isLast && rest ? rest.replace(/^=/, "") : undefined);
        if (isLast) break;
      }
    }
  }
  return result;
}

export function hasOption({ options }: Arguments, ...names: string[]): boolean {
  return options.some(({ name }) => names.includes(name));
}

export function optionValues({ options }: Arguments, ...names: string[]): string[] {
  return options.flatMap(({ name, value }) => (value !== undefined && names.includes(name) ? [value] : []));
}
