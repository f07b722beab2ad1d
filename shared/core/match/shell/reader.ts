import {
  type AndOr,
  type Assignment,
  type Command as CommandNode,
  type For,
  type ParsedScript,
  parse,
  type Redirection,
  type SyntaxNode,
} from "unbash";
import { changeShell } from "./built-ins.ts";
import {
  type Command,
  type FileUse,
  isKnown,
  type Places,
  programName,
  type ShellLine,
  SOME_NAME,
  type Stream,
  UNKNOWN,
} from "./command.ts";
import { filesOf } from "./files.ts";
import { scanCode } from "./inline-code.ts";
import { BUDGET_CHARS, COMMAND_COST, MAX_ARGUMENTS, MAX_DEPTH, TooMuch } from "./limits.ts";
import { outputOf } from "./output.ts";
import { resolvePath } from "./paths.ts";
import { readRedirects } from "./redirects.ts";
import { type Inner, innerOf, ownArguments } from "./runners.ts";
import { Scope } from "./scope.ts";
import { descend } from "./syntax.ts";
import { type Expansion, expandText, expandWord } from "./words.ts";

const NOTHING: Stream = { text: "", from: [] };
const CONDITION = /^(?:\[|test|false|grep)$/;

/** Where a part of the line runs. */
interface Frame {
  scope: Scope;
  input?: Stream | undefined;
  elsewhere?: Inner["elsewhere"];
  /** Its output goes on to a pipe, a file or a substitution. No other output is worked out. */
  isCaptured?: boolean;
}

/** Walks one line's syntax tree as a shell would run it. Each step returns what it prints. */
export class Reader {
  readonly #line: ShellLine = { commands: [] };
  readonly #functions = new Map<string, SyntaxNode>();
  readonly #aliases = new Map<string, string>();
  /** What the line has put in files, in case it goes on to run them. */
  readonly #written = new Map<string, Stream>();
  #budget = BUDGET_CHARS;
  #depth = 0;

  constructor(readonly places: Places) {}

  read(source: string): ShellLine {
    try {
      this.#source(source, { scope: new Scope(this.places) });
    } catch (error) {
      // The stack can overflow inside the parser, or on a word of deeply nested expansions.
      if (!(error instanceof TooMuch || error instanceof RangeError)) throw error;
      this.#line.unreadable = error instanceof TooMuch ? error.message : "is nested too deeply";
    }
    return this.#line;
  }

  #spend(chars: number): void {
    this.#budget -= chars;
    if (this.#budget < 0) throw new TooMuch();
  }

  #nested(step: () => Stream): Stream {
    if (++this.#depth > MAX_DEPTH) throw new TooMuch("is nested too deeply");
    const output = step();
    this.#depth--;
    return output;
  }

  #fork(frame: Frame): Frame {
    this.#spend(frame.scope.variables.size * 10);
    return { ...frame, scope: frame.scope.fork() };
  }

  #source(text: string, frame: Frame): Stream {
    this.#spend(text.length);
    return this.#script(parse(text), frame);
  }

  #script(script: ParsedScript | undefined, frame: Frame): Stream {
    // The parser recovers from bad input. What it makes of it is still read, but is a guess.
    if (!script || script.errors?.length) this.#line.unreadable = "is not valid Bash";
    return this.#all(script?.commands ?? [], frame);
  }

  #all(nodes: readonly SyntaxNode[], frame: Frame): Stream {
    return this.#nested(() => this.#joined(nodes.map((node) => this.#node(node, frame))));
  }

  #joined(streams: readonly Stream[]): Stream {
    if (streams.length < 2 || streams.every((stream) => stream === NOTHING)) return streams[0] ?? NOTHING;
    const from = [...new Set(streams.flatMap((stream) => stream.from))];
    const text = streams.map((stream) => stream.text).join("");
    this.#spend(text.length + from.length);
    return { text, from };
  }

  #node(node: SyntaxNode, frame: Frame): Stream {
    this.#spend(10);
    switch (node.type) {
      case "Statement":
        return this.#node(node.command, node.background ? this.#fork(frame) : frame);
      case "Command":
        return this.#simple(node, frame);
      case "Pipeline": {
        if (node.commands.length < 2) return this.#all(node.commands, frame);
        let { input } = frame;
        for (const part of node.commands)
          input = this.#node(part, {
            ...this.#fork(frame),
            input,
            isCaptured: frame.isCaptured || part !== node.commands.at(-1),
          });
        return input ?? NOTHING;
      }
      case "AndOr":
        return this.#chain(node, frame);
      case "CompoundList":
        return this.#all(node.commands, frame);
      case "BraceGroup":
        return this.#node(node.body, frame);
      case "Subshell":
      case "Coproc":
        return this.#node(node.body, this.#fork(frame));
      case "If": {
        this.#node(node.clause, frame);
        const others = node.elif.map(({ clause, then }) => [clause, then]);
        return this.#branches([[node.then], ...others, node.else ? [node.else] : []], frame);
      }
      case "Case":
        this.#substitute(node.word, frame);
        return this.#branches(
          node.items.map(({ body }) => [body]),
          frame,
        );
      case "While":
        this.#node(node.clause, frame);
        return this.#branches([[node.body]], frame);
      case "ArithmeticFor":
        for (const part of [node.initialize, node.test, node.update]) if (part) this.#substitute(part, frame);
        return this.#branches([[node.body]], frame);
      case "For":
      case "Select":
        return this.#loop(node, frame);
      case "Function":
        this.#functions.set(node.name.value, node.body);
        return NOTHING;
      case "Redirected":
        return this.#redirected(node.redirects, frame, (inner) => this.#node(node.command, inner));
      default:
        this.#substitute(node, frame);
        return NOTHING;
    }
  }

  /** Each branch starts from the same state. */
  #branches(branches: readonly (readonly SyntaxNode[])[], frame: Frame): Stream {
    const frames = branches.map(() => this.#fork(frame));
    const output = this.#joined(branches.map((nodes, index) => this.#all(nodes, frames[index] as Frame)));
    for (const { scope } of frames) frame.scope.join(scope);
    return output;
  }

  /** Commands are taken to succeed. What follows a `||` or a test is a branch. */
  #chain({ commands, operators }: AndOr, frame: Frame): Stream {
    const branches: Frame[] = [];
    const outputs = commands.map((node, index) => {
      const before = commands[index - 1];
      const afterTest =
        before?.type === "TestCommand" || (before?.type === "Command" && CONDITION.test(before.name?.value ?? ""));
      if (afterTest || operators[index - 1] === "||") branches.push(this.#fork(branches.at(-1) ?? frame));
      return this.#node(node, branches.at(-1) ?? frame);
    });
    for (const { scope } of branches) frame.scope.join(scope);
    return this.#joined(outputs);
  }

  #loop({ name, wordlist, body }: Omit<For, "type">, frame: Frame): Stream {
    const around = this.#expansion(frame);
    const items = wordlist?.flatMap((word) => expandWord(word, around)) ?? frame.scope.get("@") ?? [UNKNOWN];
    return this.#joined(
      items.map((item) => {
        frame.scope.set(name.value, [item.startsWith(UNKNOWN) ? item.replace(/\.{3}$/, "") : item], around.from);
        return this.#node(body, frame);
      }),
    );
  }

  #expansion(frame: Frame): Expansion {
    const from: number[] = [];
    return {
      from,
      spend: (chars) => this.#spend(chars),
      variable: (name) => {
        const sources = frame.scope.variables.get(name)?.from ?? [];
        const values = frame.scope.get(name);
        this.#spend(sources.length + (values?.reduce((chars, value) => chars + value.length + 1, 0) ?? 0));
        from.push(...sources.filter((source) => !from.includes(source)));
        return values;
      },
      substitute: (node) => {
        const output = this.#substitute(node, frame);
        from.push(...output.from);
        if (node.type === "CommandExpansion") return output.text.trimEnd();
        if (node.type !== "ProcessSubstitution") return SOME_NAME;

        const path = `/dev/fd/${this.#line.commands.length}`;
        this.#written.set(path, output);
        return path;
      },
    };
  }

  /** Runs the substitutions in a node. */
  #substitute(root: SyntaxNode, frame: Frame): Stream {
    const outputs: Stream[] = [];
    for (const node of descend(root, (node) => !("script" in node))) {
      this.#spend(10);
      if ("script" in node) outputs.push(this.#script(node.script, { ...this.#fork(frame), isCaptured: true }));
    }
    return this.#joined(outputs);
  }

  #assign({ name, value, append, index }: Assignment, scope: Scope, around: Expansion): string {
    const values =
      value.type === "Word" ? [expandText(value, around)] : value.elements.flatMap((word) => expandWord(word, around));
    const before = append || index ? (around.variable(name) ?? []) : [];
    const isList = value.type !== "Word" || index;
    scope.set(name, isList ? [...before, ...values] : [(before[0] ?? "") + values.join("")], around.from);
    return `${name}=${values.join(" ")}`;
  }

  #simple(node: CommandNode, frame: Frame): Stream {
    const around = this.#expansion(frame);
    const words = node.name ? expandWord(node.name, around) : [];
    for (const word of node.args) {
      if (word.type === "Assignment") words.push(this.#assign(word, frame.scope, around));
      else for (const field of expandWord(word, around)) words.push(field);
    }

    // Assignments before a program's name hold for that program alone.
    const assignments = node.prefix.filter((part) => part.type === "Assignment");
    const own = assignments.length > 0 && words.length > 0 && words[0] !== "read" ? this.#fork(frame) : frame;
    for (const assignment of assignments) this.#assign(assignment, own.scope, this.#expansion(own));

    const run = (inner: Frame): Stream => (words.length > 0 ? this.#run(words, around.from, inner) : NOTHING);
    return node.redirects.length > 0 ? this.#redirected(node.redirects, own, run) : run(own);
  }

  #redirected(redirects: readonly Redirection[], frame: Frame, run: (frame: Frame) => Stream): Stream {
    const around = this.#expansion(frame);
    const { files, input = frame.input, saved } = readRedirects(redirects, frame.scope.cwd, around, this.#written);

    const { commands } = this.#line;
    const first = commands.length;
    const output = run({ ...frame, input, isCaptured: frame.isCaptured || saved !== undefined });
    if (commands.length === first) this.#add("", [], { ...frame, input });

    // `> file`, with nothing to put in it, wipes the file.
    const wipes = saved && !saved.appends && output.text.trim() === "" && !saved.path.startsWith("/dev/");
    if (saved && wipes) files.push({ path: saved.path, access: "delete" });
    for (const command of commands.slice(first)) {
      this.#spend(files.length * 10);
      command.files.push(...visible(files, frame));
    }
    if (!saved) return commands[first]?.program === "" && input ? input : output;

    const before = saved.appends ? this.#written.get(saved.path) : undefined;
    this.#written.set(saved.path, this.#joined([before ?? NOTHING, output]));
    return NOTHING;
  }

  #add(program: string, args: string[], { scope: { cwd }, input }: Frame): Command {
    if (args.length > MAX_ARGUMENTS) throw new TooMuch();
    this.#spend(COMMAND_COST + (input?.text.length ?? 0) / 4 + args.length * (20 + cwd.length / 4));
    const command = { program, args, cwd, files: [], input: input?.text, inputFrom: input?.from ?? [], codeFrom: [] };
    this.#line.commands.push(command);
    return command;
  }

  /** Runs expanded words. `from` has the commands whose output went into them. */
  #run([name = "", ...args]: string[], from: readonly number[], frame: Frame): Stream {
    const { scope, input } = frame;
    const body = this.#functions.get(name);
    if (body) return this.#call(args, scope, () => this.#node(body, frame));
    const alias = this.#aliases.get(name);
    if (alias !== undefined) {
      this.#aliases.delete(name);
      const output = this.#call(args, scope, () => this.#source(`${alias} "$@"`, frame));
      this.#aliases.set(name, alias);
      return output;
    }

    const place = this.#line.commands.length;
    const command = this.#add(programName(name), args, frame);
    const isScript = name.includes("/") && this.#written.has(resolvePath(scope.cwd, name));
    const inner: Inner[] = isScript ? [{ kind: "shell", file: name, args: [name, ...args] }] : innerOf(command);
    if (name.startsWith(UNKNOWN)) command.codeFrom = from;

    const own = ownArguments(command, inner);
    command.files = visible(filesOf(command.program, own, scope.cwd, this.places.home), frame);

    const printed =
      this.#builtIn(command, from, frame) ??
      (inner.length > 0 ? this.#joined(inner.map((one) => this.#inner(one, command, from, frame))) : undefined);
    if (!frame.isCaptured && !command.files.some(({ access }) => access === "write")) return NOTHING;

    const [read] = command.program === "cat" ? command.files : [];
    const known = printed ?? (read && this.#written.get(read.path));
    const output = {
      text: known?.text ?? outputOf(command, this.places),
      from: [...new Set([...(input?.from ?? []), ...from, ...(known?.from ?? []), place])],
    };
    this.#spend(output.text.length / 4 + output.from.length * 4);
    for (const { path, access } of command.files)
      if (access === "write") this.#written.set(path, this.#kept(command, path, output));
    return output;
  }

  /** `chmod +x` writes to a file, but leaves what is in it. */
  #kept({ program }: Command, path: string, output: Stream): Stream {
    return (/^(?:chmod|chown|touch)$/.test(program) && this.#written.get(path)) || output;
  }

  #call(args: readonly string[], scope: Scope, run: () => Stream): Stream {
    const outer = scope.variables.get("@");
    scope.set("@", args);
    const output = this.#nested(run);
    if (outer) scope.variables.set("@", outer);
    else scope.variables.delete("@");
    return output;
  }

  /** The commands that act on the shell itself. Returns what they print, if they run anything. */
  #builtIn(command: Command, from: readonly number[], frame: Frame): Stream | undefined {
    const { program, args } = command;
    switch (program) {
      case "eval":
        return this.#code({ kind: "shell", text: args.join(" ") }, command, from, frame);
      case "source":
      case ".":
        return this.#code({ kind: "shell", file: args[0] }, command, from, frame);
      case "trap":
        return this.#code(
          { kind: "shell", text: args.find((arg) => arg !== "--") ?? "" },
          command,
          from,
          this.#fork(frame),
        );
      default:
        changeShell(command, frame.scope, frame.input, this.#aliases);
        return undefined;
    }
  }

  #inner(inner: Inner, command: Command, from: readonly number[], outer: Frame): Stream {
    const isSameShell = command.program === "builtin" || command.program === "command";
    const frame = isSameShell ? outer : { ...this.#fork(outer), elsewhere: inner.elsewhere ?? outer.elsewhere };
    const { scope } = frame;
    if (inner.elsewhere) scope.cwd = UNKNOWN;
    if (inner.cwd !== undefined) scope.cwd = resolvePath(scope.cwd, inner.cwd);
    for (const word of inner.environment ?? [])
      scope.set(word.split("=", 1).join(), [word.slice(word.indexOf("=") + 1)]);

    if (inner.kind === "words") {
      this.#spend(inner.words.reduce((chars, word) => chars + word.length, 0));
      const sources = command.program === "xargs" ? [...from, ...command.inputFrom] : from;
      return this.#nested(() => this.#run(inner.words, sources, frame));
    }
    if (inner.args) {
      scope.set("0", inner.args.slice(0, 1));
      scope.set("@", inner.args.slice(1));
    }
    return this.#code(inner, command, from, frame);
  }

  #code(
    { kind, text, file }: Exclude<Inner, { kind: "words" }>,
    command: Command,
    from: readonly number[],
    frame: Frame,
  ): Stream {
    const isPiped = text === undefined && (file === undefined || file === "/dev/stdin");
    const given = text === undefined ? this.#written.get(resolvePath(frame.scope.cwd, file ?? "")) : { text, from };
    const code = isPiped ? frame.input : given;
    if (!code) return { text: UNKNOWN, from: [] };
    // Output that fills in a word of the code is data. Output that is all of it is code.
    if (text === undefined || !isKnown(text.trimStart().slice(0, 1))) command.codeFrom = code.from;

    const inside = isPiped ? { ...frame, input: undefined } : frame;
    if (kind === "shell") return this.#source(code.text, inside);

    this.#spend(code.text.length);
    const { lines, files } = scanCode(code.text, frame.scope.cwd, this.places.home);
    const { unreadable } = this.#line;
    command.files.push(...visible(files, frame));
    for (const line of lines) this.#source(line, this.#fork(inside));
    // A string that is not valid Bash was not meant for a shell.
    this.#line.unreadable = unreadable;
    return { text: UNKNOWN, from: [] };
  }
}

/** What is changed in a container is not the user's, but what is read there still reaches the agent. */
function visible(files: FileUse[], { elsewhere }: Frame): FileUse[] {
  return elsewhere === "container" ? files.filter(({ access }) => access === "read") : files;
}
