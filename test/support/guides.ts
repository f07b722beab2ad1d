import { execFile } from "node:child_process";
import { chmodSync, cpSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect } from "vitest";
import { ownProgram } from "../../client/base/find-program.ts";
import { ROOT } from "../../scripts/wrangler-config.ts";
import { CLI } from "./cli.ts";
import { scratchDir } from "./scratch.ts";

/** Someone who follows a guide. */
export interface Reader {
  home: string;
  /** A new project by default, in which the package is installed. */
  cwd?: string;
  env?: Record<string, string>;
  /** What this reader types in place of the guide's text, such as a real address for `https://siem.example.com`. */
  replace?: Record<string, string>;
}

/** The fenced blocks of a page, each with the words after its opening fence. */
export function blocksOf(page: string) {
  const blocks = readFileSync(join(ROOT, page), "utf8").matchAll(/^```(.*?)\n(.*?)\n```$/gms);
  return Array.from(blocks, ([, info, text]) => ({ info, text }));
}

/**
 * Goes through a page's blocks in order, and returns all that its commands printed.
 *
 * - `sh` is run, and must succeed. Exported variables and the directory carry over to the next block.
 * - `sh as=NAME` is run by another reader, such as one on a second machine.
 * - `sh untested` is left out: it needs an account or root, or keeps running.
 * - `LANGUAGE file=PATH` is saved.
 * - `text` must be in what the last block printed. `…` stands for anything, and spacing does not count.
 */
export async function followGuide(page: string, reader: Reader, others: Record<string, Reader> = {}) {
  const shells = Object.fromEntries(Object.entries({ reader, ...others }).map(([name, one]) => [name, shellOf(one)]));
  const printed: string[] = [];

  for (const { info, text } of blocksOf(page)) {
    const [language, ...words] = info.split(" ");
    const { as = "reader", file } = Object.fromEntries(words.map((word) => word.split("=")));
    const shell = shells[as];
    if (file) shell.save(file, text);
    else if (language === "sh" && !words.includes("untested")) printed.push(await shell.run(text));
    else if (language === "text") expect(printed.at(-1)).toMatch(outputPattern(shell.typed(text)));
  }
  expect(printed, `the commands of ${page}`).not.toEqual([]);
  return printed.join("");
}

function shellOf({ home, cwd = newProject(), env, replace = {} }: Reader) {
  const bin = scratchDir({ hookyard: `#!/bin/sh\nexec "${process.execPath}" "${CLI}" "$@"\n`, state: "" });
  chmodSync(join(bin, "hookyard"), 0o755);
  const state = join(bin, "state");
  // Not the tester's own PATH, on which `hookyard install` would find their agents.
  for (const name of ["node", "npm", "npx"]) symlinkSync(ownProgram(name), join(bin, name));
  const options = { cwd, env: { PATH: `${bin}:/usr/bin:/bin`, TMPDIR: process.env.TMPDIR, HOME: home, ...env } };
  const typed = (text: string) => Object.entries(replace).reduce((all, [from, to]) => all.replaceAll(from, to), text);

  return {
    typed,
    save(file: string, text: string) {
      mkdirSync(dirname(join(cwd, file)), { recursive: true });
      writeFileSync(join(cwd, file), `${typed(text)}\n`);
    },
    run(commands: string) {
      const script = `exec 2>&1; . ${state}\n${typed(commands)}\n{ export -p; echo "cd '$PWD'"; } > ${state}`;
      return new Promise<string>((resolve, reject) => {
        execFile("sh", ["-ec", script], options, (error, output) =>
          error ? reject(new Error(`This failed:\n${commands}\n\n${output}`)) : resolve(output),
        ).stdin?.end();
      });
    },
  };
}

/** Where the README's reader stands: a built checkout, as far as the commands can tell. */
export function builtCheckout() {
  const cwd = scratchDir();
  for (const name of ["package.json", "examples"]) cpSync(join(ROOT, name), join(cwd, name), { recursive: true });
  symlinkSync(join(ROOT, "dist"), join(cwd, "dist"));
  return { cwd, env: { npm_config_offline: "true", npm_config_ignore_scripts: "true" } };
}

function newProject() {
  const dir = scratchDir({ "package.json": { type: "module" } });
  mkdirSync(join(dir, "node_modules"));
  symlinkSync(ROOT, join(dir, "node_modules/hookyard"));
  return dir;
}

function outputPattern(text: string) {
  const literal = text.trim().replace(/[.*+?^${}()|[\]\\]/g, "\\$&");
  return new RegExp(literal.replace(/\s+/g, "\\s+").replaceAll("…", ".*?"), "s");
}
