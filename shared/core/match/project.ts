import { fromWindows, globSource, isWindowsPath, MAX_PATH_CHARS, normalizePath, pathWithin } from "./glob.ts";
import { compileRegex } from "./regex.ts";

/**
 * A hook's `project` glob, tested against a project root. Throws a `PatternError`.
 *
 * The glob starts at `/`, at `~/`, or else at any directory, so `shop` selects every project of that name. While the
 * home directory is unknown, `~` could be any directory too. A final `/**` includes the directory before it.
 */
export function compileProjectGlob(glob: string): (projectRoot: string, home: string | undefined) => boolean {
  const posix = (isWindowsPath(glob) ? fromWindows(glob) : glob).replace(/(?<=.)\/+$/, "");
  const start = /^(?:~(?:\/|$)|\.?\/+)?/.exec(posix)?.[0] ?? "";
  const body = posix.slice(start.length);

  const source = body.endsWith("/**")
    ? `${globSource(body.slice(0, -3), { braces: true })}(?:/[^]*)?`
    : globSource(body, { braces: true });
  const fromStart = compileRegex(`^${source}$`);
  const fromAnywhere = compileRegex(`/${source}$`);

  return (projectRoot, home) => {
    if (projectRoot.length > MAX_PATH_CHARS) return true;
    const root = normalizePath(projectRoot);

    if (start.startsWith("/")) return fromStart(root.slice(1));
    if (!start.startsWith("~")) return fromAnywhere(root);
    if (home === undefined) return body === "" || fromAnywhere(root);

    const belowHome = pathWithin(normalizePath(home), root);
    return belowHome !== undefined && fromStart(belowHome);
  };
}
