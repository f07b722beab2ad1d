/** How a program that runs its arguments as a command reads those before it. */
interface Wrapper {
  /** Option letters that take no value. */
  switches?: string;
  /** Option letters that take one. */
  valued?: string;
  /** Whether a word such as a duration or a file may come before the command. */
  hasOperand?: true;
  /** The option, if any, whose value is a whole command line. */
  lineOption?: RegExp;
}

const COMMAND_OPTION = /^(?:-[a-z]*c|--com)/;

/** The lists need not be complete, and differ between systems anyway: any other option is read both ways. */
const WRAPPERS = new Map<string, Wrapper>(
  Object.entries({
    builtin: {},
    chrt: { switches: "abdfiorv", hasOperand: true },
    command: { switches: "pvV" },
    doas: { switches: "ns", valued: "Cu" },
    env: { switches: "0iv", valued: "Cu", lineOption: /^(?:-[0iv]*S|--s)/ },
    exec: { switches: "cl", valued: "a" },
    flock: { switches: "enosux", valued: "Ew", hasOperand: true, lineOption: COMMAND_OPTION },
    ionice: { switches: "t", valued: "cn" },
    ltrace: { switches: "cf", valued: "eo" },
    nice: { switches: "0123456789", valued: "n" },
    nocorrect: {},
    noglob: {},
    nohup: {},
    nsenter: { valued: "t" },
    pkexec: {},
    "sandbox-exec": { valued: "Dfnp" },
    script: { switches: "aefq", hasOperand: true, lineOption: COMMAND_OPTION },
    setsid: { switches: "cfw" },
    stdbuf: { valued: "eio" },
    strace: { switches: "cf", valued: "eo" },
    sudo: { switches: "AbEHiknPsS", valued: "CDgpRTuU" },
    taskset: { switches: "ac", hasOperand: true },
    time: { switches: "lpv", valued: "fo" },
    timeout: { switches: "v", valued: "ks", hasOperand: true },
    unshare: { switches: "fimnpruU" },
    watch: { switches: "bcdegtx", valued: "n" },
    xargs: { switches: "0ioprtx", valued: "adEILnPs" },
  }),
);

/**
 * Each position in `words` at which the command that the program at `start` runs may begin. There is none unless that
 * program is a wrapper such as `sudo`, and no answer if it is given the command as one line of text.
 */
export function wrappedStarts(words: readonly string[], start: number): number[] | undefined {
  const wrapper = WRAPPERS.get(
    words[start]
      ?.split("/")
      .pop()
      ?.replace(/\.exe$/, "") ?? "",
  );
  if (!wrapper) return [];

  const first = startsFrom(words, [start + 1], wrapper);
  if (!first || !wrapper.hasOperand) return first;

  const afterOperand = first.map((position) => position + 1);
  const second = startsFrom(words, afterOperand, wrapper);
  return second && [...first, ...second];
}

/** Where the words that are neither options nor assignments may begin. */
function startsFrom(words: readonly string[], from: number[], wrapper: Wrapper): number[] | undefined {
  const starts: number[] = [];
  const positions = new Set(from);

  for (const position of positions) {
    const word = words[position];
    if (word === undefined) continue;
    if (wrapper.lineOption?.test(word)) return undefined;

    if (word.startsWith("-")) for (const width of optionWidths(word, wrapper)) positions.add(position + width);
    else if (word.includes("=")) positions.add(position + 1);
    else starts.push(position);
  }
  return starts;
}

/** How many words an option may take up, with its value. */
function optionWidths(option: string, { switches = "", valued = "" }: Wrapper): number[] {
  if (option.startsWith("--")) return option === "--" || option.includes("=") ? [1] : [1, 2];

  // In a cluster such as `-Eu root` or `-uroot`, the first letter that takes a value takes all that follows.
  const letters = [...option.slice(1)];
  const index = letters.findIndex((letter) => !switches.includes(letter));
  const letter = letters[index];
  if (letter === undefined) return [1];
  if (!valued.includes(letter)) return [1, 2];
  return index < letters.length - 1 ? [1] : [2];
}

export function isWrapper(program: string): boolean {
  return WRAPPERS.has(program);
}
