import { readFileSync } from "node:fs";
import { join } from "node:path";
import { sharedGateway } from "./gateway.ts";
import { scratchDir } from "./scratch.ts";

export const OWN_HOOK = '{ "matcher": "Bash", "hooks": [{ "type": "command", "command": "node own.js" }] }';
export const HANDLER = { type: "http", url: "http://127.0.0.1:1/unused" } as const;

/** A tenant of their own, a home with these Claude Code settings, and a project. */
export async function userWith(settings?: string | object, projectFiles?: Record<string, string | object>) {
  const tenant = await sharedGateway().tenant();
  const home = scratchDir(settings === undefined ? {} : { ".claude/settings.json": settings });
  const cwd = scratchDir(projectFiles);
  const file = join(home, ".claude/settings.json");
  const run = (args: string[], env?: Record<string, string | undefined>) => tenant.cli(args, { home, cwd, env });
  return {
    tenant,
    home,
    cwd,
    file,
    run,
    install: (...args: string[]) => run(["install", "claude-code", ...args]),
    read: () => readFileSync(file, "utf8"),
  };
}
