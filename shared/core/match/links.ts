import type { SessionFacts } from "../../protocol/session.ts";
import { pathWithin } from "./glob.ts";

/**
 * Where an absolute path leads if it goes through a symbolic link, and if the judge can tell. The project, the home
 * directory and a top-level directory keep the names by which patterns know them: on macOS `/tmp` is itself a link.
 */
export function linkedPath(path: string, { realPath, projectRoot, home }: SessionFacts): string | undefined {
  if (!realPath) return undefined;
  const real = realPath(path);

  for (const base of [projectRoot, home, /^\/[^/]+(?=\/)/.exec(path)?.[0]]) {
    const below = base && pathWithin(realPath(base), real);
    if (base === undefined || below === undefined) continue;
    const named = below === "" ? base : `${base.replace(/\/$/, "")}/${below}`;
    return named === path ? undefined : named;
  }
  return real === path ? undefined : real;
}
