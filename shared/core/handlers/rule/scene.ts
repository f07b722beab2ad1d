import type { JsonDocument } from "../../../protocol/document.ts";
import type { SessionFacts } from "../../../protocol/session.ts";
import { cached } from "../../../util/cached.ts";
import type { Description } from "../../formats/description.ts";
import type { EventRow } from "../../formats/format.ts";
import { FORMATS } from "../../formats/index.ts";
import { linkedPath } from "../../match/links.ts";
import { type Command, type FileUse, readShell, type ShellLine } from "../../match/shell/index.ts";
import { expandTilde, resolvePath } from "../../match/shell/paths.ts";
import { type Anchors, anchorsOf } from "./anchors.ts";
import type { Given } from "./commands.ts";
import type { Path } from "./paths.ts";

const PLAIN_START = /^\/[^*?[\0]+(?=\/|$)/;
const PLAIN_PARENT = /^\/[^*?[\0]+(?=\/)/;

const scenes = new WeakMap<JsonDocument, Scene>();

/** The same scene for every hook that is shown this payload, so that its line is read once. */
export function sceneOf(payload: JsonDocument, row: EventRow, facts: SessionFacts): Scene {
  const known = scenes.get(payload);
  if (known?.facts === facts) return known;

  const scene = new Scene(FORMATS[row.dialect].describe(payload, row), facts);
  scenes.set(payload, scene);
  return scene;
}

/** What rules know of one event. It is worked out once, and only as far as some rule looks. */
export class Scene {
  /** Commands and paths in the form in which rules compare them. */
  readonly given = new Map<Command, Given>();
  readonly paths = new Map<FileUse, Path>();
  readonly #texts = new Map<Command, string[]>();
  readonly #files = new Map<Command, readonly FileUse[]>();
  #anchors: Anchors | undefined;
  #line: ShellLine | undefined;

  constructor(
    readonly description: Description,
    readonly facts: SessionFacts,
  ) {}

  get anchors(): Anchors {
    this.#anchors ??= anchorsOf(this.facts, this.description.cwd);
    return this.#anchors;
  }

  /** A tool call that uses files by itself is a command with no program. */
  get line(): ShellLine {
    this.#line ??= this.#read();
    return this.#line;
  }

  /** A command's files as it names them and, for those behind a symbolic link, also as they really are. */
  filesOf(command: Command): readonly FileUse[] {
    if (!this.facts.realPath) return command.files;
    return cached(this.#files, command, () => [...command.files, ...command.files.flatMap(this.#linked)]);
  }

  readonly #linked = (file: FileUse): FileUse[] => {
    // Deleting a link leaves its target alone, and a name that is not plain can only be followed as far as it is.
    const plain = (file.access === "delete" ? PLAIN_PARENT : PLAIN_START).exec(file.path)?.[0];
    const linked = plain && linkedPath(plain, this.facts);
    return linked ? [{ ...file, path: linked + file.path.slice(plain.length) }] : [];
  };

  /** The text that `contains` sees when it is beside a condition on commands or files. */
  textsOf(command: Command): readonly string[] {
    const { program, args, input } = command;
    if (program === "" && input === undefined) return this.description.texts();
    return cached(this.#texts, command, () => [[program, ...args].join(" "), input ?? ""]);
  }

  #read(): ShellLine {
    const { command, files } = this.description;
    const { places } = this.anchors;
    const line = command === undefined ? { commands: [] } : readShell(command, places);
    if (files.length === 0) return line;

    const { cwd, home } = places;
    const used = files.map((file) => ({ ...file, path: resolvePath(cwd, expandTilde(file.path, home)) }));
    const call: Command = { program: "", args: [], cwd, files: used, inputFrom: [], codeFrom: [] };
    return { ...line, commands: [...line.commands, call] };
  }
}
