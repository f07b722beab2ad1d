import {
  copyFileSync,
  cpSync,
  existsSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { namesIn } from "../base/files.ts";
import type { Agent } from "./agent.ts";

/**
 * Points this process and its children at a folder in `home` that stands for the user's. It links to all that is there,
 * but has its own copy of what `install` writes, so jobs that run at once each call their own device. The function that
 * it returns hands the user what the agent has saved meanwhile, such as a session to resume or a renewed login.
 */
export function usePrivateFolder({ folder, program, relocation }: Agent, home: string): () => void {
  const [users, own] = [folder(), join(home, `.${program}`)];
  const linked = new Set(mirror(users, own, relocation.written));
  relocation.adapt?.(users, own);
  Object.assign(process.env, relocation.variables(own));
  return () => handBack(own, users, relocation.written, linked);
}

/** Returns the links that it made. */
function mirror(from: string, to: string, written: readonly string[]): string[] {
  mkdirSync(to, { recursive: true });
  const links: string[] = [];
  for (const name of namesIn(from)) {
    const [source, target] = [join(from, name), join(to, name)];
    if (written.includes(name)) {
      if (existsSync(source)) writeFileSync(target, readFileSync(source));
    } else if (below(name, written).length > 0) {
      links.push(...mirror(source, target, below(name, written)));
    } else {
      symlinkSync(source, target);
      links.push(target);
    }
  }
  return links;
}

/**
 * Moves back new folders, and files that have replaced their link. Any other file stays behind: it may be one of
 * several that make up a database, which another job has made as well.
 */
function handBack(from: string, to: string, written: readonly string[], linked: Set<string>): void {
  for (const entry of readdirSync(from, { withFileTypes: true })) {
    const { name } = entry;
    const [source, target] = [join(from, name), join(to, name)];
    if (written.includes(name) || entry.isSymbolicLink()) continue;
    if (below(name, written).length > 0) handBack(source, target, below(name, written), linked);
    else if (entry.isDirectory()) cpSync(source, target, { recursive: true, force: false, filter: isNoLink });
    else if (linked.has(source)) copyFileSync(source, target);
  }
}

function isNoLink(path: string): boolean {
  return !lstatSync(path).isSymbolicLink();
}

function below(folder: string, paths: readonly string[]): string[] {
  return paths.filter((path) => path.startsWith(`${folder}/`)).map((path) => path.slice(folder.length + 1));
}
