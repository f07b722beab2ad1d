import { constants } from "node:fs";
import { open, readdir, realpath, stat } from "node:fs/promises";
import { homedir } from "node:os";
import { dirname, isAbsolute, join, relative, resolve, sep } from "node:path";

/** @limit Model hooks: A file that those tools read */
const MAX_FILE_BYTES = 10 * 1024 * 1024;

/** A search goes into these only when it starts in one. */
const UNSEARCHED_DIRECTORIES = [".git", "node_modules"];

/** The one way to a project's files. Every path is checked after its symlinks have been resolved. */
export class Project {
  private constructor(
    readonly root: string,
    private readonly signal: AbortSignal,
  ) {}

  static async open(root: string, signal: AbortSignal): Promise<Project> {
    const project = new Project(await realpath(root), signal);
    // A device or a session that was started in the home directory would share every key that is kept there.
    if (project.#holds(await realpath(homedir()).catch(homedir))) {
      throw new Error(`${root} holds the home directory, so it is not read as a project.`);
    }
    return project;
  }

  /** The real path of something that exists inside the project. */
  async locate(path: string): Promise<string> {
    const absolute = resolve(this.root, path);
    const real = await realpath(absolute).catch(() => undefined);

    // What is missing is judged by its nearest parent, so that no error tells which files exist outside.
    if (!this.#holds(real ?? (await nearestRealParent(absolute)))) {
      throw new Error(`${path} is outside the project. Only files below ${this.root} can be read.`);
    }
    if (real === undefined) throw new Error(`${path} does not exist.`);
    return real;
  }

  /** The text of a file that `locate` or `files` gave. */
  async text(file: string): Promise<string> {
    // Without these flags a named pipe would hang the open, and a link made since the check would be followed.
    const handle = await open(file, constants.O_RDONLY | constants.O_NONBLOCK | constants.O_NOFOLLOW);
    try {
      const stats = await handle.stat();
      if (!stats.isFile()) throw new Error(`${this.nameOf(file)} is not a file. Glob lists a directory.`);
      if (stats.size > MAX_FILE_BYTES) throw new Error(`${this.nameOf(file)} is larger than 10 MiB.`);

      const bytes = await handle.readFile({ signal: this.signal });
      if (bytes.includes(0)) throw new Error(`${this.nameOf(file)} is not UTF-8 text.`);
      return new TextDecoder().decode(bytes);
    } finally {
      await handle.close();
    }
  }

  /** The files at or below a located path, in order. Symlinks are not followed. */
  async *files(start: string): AsyncGenerator<string> {
    this.signal.throwIfAborted();
    if (!(await stat(start)).isDirectory()) return yield start;

    const entries = await readdir(start, { withFileTypes: true }).catch(() => []);
    for (const entry of entries.sort((a, b) => (a.name < b.name ? -1 : 1))) {
      this.signal.throwIfAborted();
      const path = join(start, entry.name);
      if (entry.isFile()) yield path;
      else if (entry.isDirectory() && !UNSEARCHED_DIRECTORIES.includes(entry.name)) yield* this.files(path);
    }
  }

  nameOf(path: string, from = this.root): string {
    return relative(from, path).replaceAll(sep, "/") || ".";
  }

  #holds(realPath: string): boolean {
    const path = relative(this.root, realPath);
    return path.split(sep)[0] !== ".." && !isAbsolute(path);
  }
}

function nearestRealParent(path: string): Promise<string> {
  const parent = dirname(path);
  return realpath(parent).catch(() => (parent === path ? parent : nearestRealParent(parent)));
}
