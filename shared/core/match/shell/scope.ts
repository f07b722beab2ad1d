import { baseName, type Places, SOME_NAME, UNKNOWN } from "./command.ts";
import { resolvePath } from "./paths.ts";

export interface Variable {
  values: readonly string[];
  /** The commands whose output went into it. */
  from: readonly number[];
}

/** One shell's directory and variables. The arguments of its script or function are the variable `@`. */
export class Scope {
  /** The directories of `pushd`. */
  #stack: readonly string[] = [];

  constructor(
    readonly places: Places,
    public cwd = places.cwd,
    readonly variables = new Map<string, Variable>(),
  ) {}

  /** A subshell, whose changes do not come back. */
  fork(): Scope {
    return new Scope(this.places, this.cwd, new Map(this.variables));
  }

  set(name: string, values: readonly string[], from: readonly number[] = []): void {
    this.variables.set(name, { values, from });
  }

  get(name: string): readonly string[] | undefined {
    const set = this.variables.get(name);
    if (set) return set.values;
    const value = this.#inherited(name);
    return value === undefined ? undefined : [value];
  }

  /** Takes over what a branch did that may or may not run: whatever it changed is now unknown. */
  join(branch: Scope): void {
    if (branch.cwd !== this.cwd) this.cwd = UNKNOWN;
    for (const [name, variable] of branch.variables) {
      const own = this.variables.get(name);
      if (own === variable) continue;
      if (own) this.set(name, [UNKNOWN], [...own.from, ...variable.from]);
      else this.variables.set(name, variable);
    }
  }

  /** `cd`, `pushd` or `popd`, which are taken to succeed. */
  move(program: string, args: readonly string[]): void {
    const { cwd } = this;
    const target = args.find((arg) => !/^-./.test(arg)) ?? this.get("HOME")?.[0] ?? UNKNOWN;
    if (program === "popd") {
      this.cwd = this.#stack.at(-1) ?? UNKNOWN;
      this.#stack = this.#stack.slice(0, -1);
    } else if (target === "-") this.cwd = this.get("OLDPWD")?.[0] ?? UNKNOWN;
    else this.cwd = resolvePath(cwd, target);

    if (program === "pushd") this.#stack = [...this.#stack, cwd];
    this.set("OLDPWD", [cwd]);
  }

  #inherited(name: string): string | undefined {
    switch (name) {
      case "HOME":
        return this.places.home;
      case "PWD":
        return this.cwd;
      case "USER":
        return baseName(this.places.home);
      case "CLAUDE_PROJECT_DIR":
        return this.places.projectRoot ?? this.places.cwd;
      case "TMPDIR":
        return "/tmp/";
      case "IFS":
        return " ";
      case "$":
      case "!":
      case "?":
      case "#":
      case "RANDOM":
        return SOME_NAME;
      default:
        return undefined;
    }
  }
}
