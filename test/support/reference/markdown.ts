/** The first line of every generated page. */
export const GENERATED = "<!-- Generated from the source. To rewrite it: npm test -- manual --update -->";

export const code = (...names: string[]) => names.map((name) => `\`${name}\``).join(", ");

/** A pipe would end its cell, even inside a code span. */
export const table = (head: string[], rows: string[][]) =>
  [head, head.map(() => "---"), ...rows]
    .map((cells) => `| ${cells.map((cell) => cell.replaceAll("|", "\\|")).join(" | ")} |`)
    .join("\n");

export const page = (title: string, ...blocks: string[]) =>
  `${[GENERATED, `# ${title}`, ...blocks.filter(Boolean)].join("\n\n")}\n`;

/** The source has to say what a thing is for, or neither its help nor its page can. */
export function described(what: string, description: string | undefined) {
  if (!description) throw new Error(`${what} needs a description.`);
  return description;
}
