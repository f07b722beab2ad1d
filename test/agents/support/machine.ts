import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { runCli } from "../../support/cli.ts";
import { scratchDir } from "../../support/scratch.ts";

/** The copy that this folder's package.json pins. No other is ever run. */
export const CLAUDE = fileURLToPath(new URL("../node_modules/.bin/claude", import.meta.url));

const DUMMY_API_KEY = "sk-ant-dummy-key-for-a-scripted-model";

export class Folder {
  constructor(readonly dir: string) {}

  path(name: string) {
    return join(this.dir, name);
  }

  has(name: string) {
    return existsSync(this.path(name));
  }

  /** Empty for a file that is not there. */
  read(name: string) {
    return this.has(name) ? readFileSync(this.path(name), "utf8") : "";
  }

  /** Writes an executable file, and returns its path. Objects are written as JSON. */
  write(name: string, content: string | object) {
    mkdirSync(dirname(this.path(name)), { recursive: true });
    const text = typeof content === "string" ? content : JSON.stringify(content, null, 2);
    writeFileSync(this.path(name), text, { mode: 0o755 });
    return this.path(name);
  }
}

/** One user's computer: a scratch home that Claude Code and the Hookyard commands share. */
export class Machine extends Folder {
  readonly project;
  readonly #projects: string[] = [];

  constructor(settings: object = { permissions: { allow: ["Bash"] } }) {
    if (!existsSync(CLAUDE)) throw new Error("Claude Code is not installed. Run: npm ci --prefix test/agents");
    super(scratchDir({ ".claude/settings.json": settings }));
    this.project = this.addProject("project");
  }

  addProject(name: string) {
    const project = new Folder(this.path(name));
    mkdirSync(project.dir, { recursive: true });
    this.#projects.push(project.dir);

    // What a user has answered on first use, so that a terminal session opens at its prompt.
    this.write(".claude.json", {
      hasCompletedOnboarding: true,
      customApiKeyResponses: { approved: [DUMMY_API_KEY.slice(-20)], rejected: [] },
      projects: Object.fromEntries(this.#projects.map((dir) => [dir, { hasTrustDialogAccepted: true }])),
    });
    return project;
  }

  hookyard(args: string[], env?: Record<string, string>) {
    return runCli(args, { home: this.dir, cwd: this.project.dir, env });
  }

  /** All of the client's environment. It inherits nothing else, and knows of no server but the scripted model. */
  clientEnv(modelUrl: string) {
    return {
      PATH: process.env.PATH,
      HOME: this.dir,
      // Otherwise the client shares its sockets and notes with any other copy that runs on this computer.
      CLAUDE_CODE_TMPDIR: this.dir,
      XDG_RUNTIME_DIR: this.dir,
      ANTHROPIC_API_KEY: DUMMY_API_KEY,
      ANTHROPIC_BASE_URL: modelUrl,
      CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
      DISABLE_AUTOUPDATER: "1",
    };
  }
}
