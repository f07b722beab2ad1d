import { SOME_NAME } from "./command.ts";
import { checkProduct } from "./limits.ts";

export interface Search {
  /** Globs for what is found. */
  found: string[];
  deletes: boolean;
  /** What `-exec` runs, with `{}` still in it. */
  commands: string[][];
}

const RUNS = /^-(?:exec|ok)(?:dir)?$/;
const NARROWS = /^-(?:i?name|i?path|i?regex|empty|size|newer\w*|[amc](?:time|min)|user|perm|xtype|inum)$/;

/** Reads the arguments of `find`. */
export function readSearch(args: readonly string[]): Search {
  const words = args.filter((word) => !/^-[HLPEx]$/.test(word));
  const firstTest = words.findIndex((word) => /^[-(!]/.test(word));
  const roots = firstTest === -1 ? words : words.slice(0, firstTest);
  const search: Search = { found: [], deletes: false, commands: [] };
  const names: string[] = [];

  for (let index = roots.length; index < words.length; index++) {
    const word = words[index] as string;
    if (word === "-delete") search.deletes = true;
    else if (RUNS.test(word)) {
      const start = index + 1;
      while (index < words.length && words[index] !== ";" && words[index] !== "+") index++;
      search.commands.push(words.slice(start, index));
    } else if (NARROWS.test(word) && !/^(?:!|-not)$/.test(words[index - 1] ?? "")) {
      const isPruned = words[index + 2] === "-prune" && words[index + 3] === "-o";
      if (!isPruned) names.push(word.endsWith("name") ? (words[index + 1] ?? SOME_NAME) : SOME_NAME);
    }
  }

  const named = names.filter((name) => name !== SOME_NAME);
  const patterns = named.length > 0 ? named : [names[0] ?? "*"];
  checkProduct(roots, patterns);
  search.found = (roots.length > 0 ? roots : ["."]).flatMap((root) => patterns.map((name) => `${root}/${name}`));
  return search;
}
