/** All that a sandboxed command gets of the machine, besides the system's own programs and a scratch folder. */
export interface Confinement {
  /** The program and its arguments. */
  words: string[];
  /** Files and folders to read, by absolute path. */
  readable: string[];
  /** The scripts that the command names by a relative path. Each is linked into the scratch folder, where it starts. */
  links: { name: string; target: string }[];
}

/** One operating system's sandbox. */
export interface Confiner {
  /** The name that it writes before its own errors. */
  program: string;
  /** What to do where the program is missing. */
  advice: string;
  /** Where the system keeps the programs that a sandboxed command may run. */
  path: string[];
  /** A shell script that runs the command. It sets `HOME` and `TMPDIR` to the scratch folder. */
  script(program: string, confinement: Confinement): string;
}
