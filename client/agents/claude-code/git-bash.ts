import { win32 } from "node:path";
import { type Environment, findProgram, type System } from "../../base/find-program.ts";

const USUAL_PLACES = ["C:\\Program Files\\Git\\bin\\bash.exe", "C:\\Program Files (x86)\\Git\\bin\\bash.exe"];

/** The shell that the client gives hooks on Windows. The `bash` on the PATH is usually WSL's, and is never it. */
export function findGitBash(env: Environment, system: System): string | undefined {
  const git = findProgram("git", { cwd: "C:\\", env }, system);
  const besideGit = git && win32.join(git, "..", "..", "bin", "bash.exe");
  return [env.CLAUDE_CODE_GIT_BASH_PATH, ...USUAL_PLACES, besideGit].find((path) => path && system.isFile(path));
}
