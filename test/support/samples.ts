import { execFile } from "node:child_process";
import { mkdirSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import { binOf } from "../../scripts/packages.ts";
import { ROOT } from "../../scripts/wrangler-config.ts";
import { blocksOf } from "./guides.ts";
import { scratchDir } from "./scratch.ts";

export const CHATBOT_GUIDE = "docs/guides/guard-a-chatbot.md";
/** Its package brings a copy of Claude Code, so it is installed with the real clients, and tested with them. */
export const CLAUDE_SAMPLE = "claude-agent.ts";

const INSTALLED = ["ai", "@openai/agents", "@anthropic-ai/sdk", "@types/node"];

/** The code on the manual's agent pages, by file name. */
export function agentSamples() {
  const blocks = [CHATBOT_GUIDE, "docs/reference/conversation.md"].flatMap(blocksOf);
  const code = blocks.filter(({ info }) => !/^(sh|json|text)\b/.test(info));
  return Object.fromEntries(code.map(({ info, text }, index) => [/file=(\S+)/.exec(info)?.[1] ?? `${index}.ts`, text]));
}

/** A strict TypeScript project with these files, in which the built package and the frameworks are installed. */
export function sampleProject(files: Record<string, string>, morePackages: Record<string, string> = {}) {
  const compilerOptions = {
    strict: true,
    module: "nodenext",
    target: "es2023",
    types: ["node"],
    noEmit: true,
    skipLibCheck: true,
  };
  const dir = scratchDir({ "package.json": { type: "module" }, "tsconfig.json": { compilerOptions }, ...files });

  const installed = Object.fromEntries(INSTALLED.map((name) => [name, join(ROOT, "node_modules", name)]));
  for (const [name, path] of Object.entries({ hookyard: ROOT, ...installed, ...morePackages })) {
    mkdirSync(dirname(join(dir, "node_modules", name)), { recursive: true });
    symlinkSync(path, join(dir, "node_modules", name));
  }

  /** Returns what was printed, whether or not the program succeeded. */
  const node = async (args: string[], env?: object) => {
    const {
      stdout,
      stderr,
      code = 0,
    } = await promisify(execFile)(process.execPath, args, { cwd: dir, env }).catch((error) => error);
    return { code, output: stdout + stderr };
  };
  return {
    dir,
    compile: () => node([binOf("typescript", "tsc")]),
    /** `under` is a Node program that takes the command as its last arguments. */
    run: (file: string, env: object, under: string[] = []) =>
      node(
        [...under, ...(under.length > 0 ? [process.execPath] : []), "--import", import.meta.resolve("tsx"), file],
        env,
      ),
  };
}
