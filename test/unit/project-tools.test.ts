import { execFileSync } from "node:child_process";
import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it, vi } from "vitest";
import { readTranscript } from "../../client/agents/claude-code/transcript.ts";
import { runProjectTool } from "../../client/device/project-tools/index.ts";
import { scratchDir } from "../support/scratch.ts";

const turn = (type: string, content: unknown) => JSON.stringify({ type, message: { role: type, content } });

const home = scratchDir({
  "app/README.md": "\uFEFF# App\r\nTODO: write\r\n",
  "app/src/a.ts": "one\n// todo: two\nthree\n",
  "app/src/deep/b.js": "TODO",
  "app/..notes": "dots",
  "app/logo.png": "TODO\0",
  "app/long.txt": `${"x".repeat(99)}\n`.repeat(2000),
  "app/node_modules/dep/index.js": "TODO",
  "app-old/secret.txt": "TODO outside",
  "session.jsonl": [
    turn("user", "Fix the build."),
    '{"type":"summary"}',
    turn("assistant", [{ type: "tool_use", name: "Bash", input: { command: "make" } }]),
    turn("user", [{ type: "tool_result", is_error: true, content: [{ type: "text", text: "2 failed" }] }]),
    '{"type":"assistant","mess',
  ].join("\n"),
  "session/subagents/agent-a1.jsonl": turn("user", "Look around."),
  "long.jsonl": Array.from({ length: 3000 }, (_, number) => turn("user", `${number} ${"x".repeat(100)}`)).join("\n"),
});
const root = join(home, "app");
symlinkSync(join(home, "app-old"), join(root, "out"));
symlinkSync(join(home, "app-old/secret.txt"), join(root, "out.txt"));
symlinkSync(join(root, "src/a.ts"), join(root, "in.txt"));
symlinkSync(root, join(home, "alias"));
execFileSync("mkfifo", [join(root, "pipe")]);

const transcriptIn = (file: string) => (input: object) => readTranscript(join(home, file), input);

const run = (name: string, input: object, place = {}) =>
  runProjectTool(
    name,
    input,
    { root, readTranscript: transcriptIn("session.jsonl"), ...place },
    AbortSignal.timeout(20_000),
  );

describe("project tools", () => {
  it.each([
    ["Read", { file_path: "README.md" }, "1\t# App\n2\tTODO: write"],
    ["Read", { file_path: join(root, "src/a.ts"), offset: 2, limit: 1 }, "2\t// todo: two"],
    ["Read", { file_path: "in.txt", offset: 9 }, "The file has 3 lines."],
    ["Read", { file_path: "..notes" }, "1\tdots"],
    ["Grep", { pattern: "todo", "-i": true, glob: "*.{ts,js}" }, "src/a.ts:2:// todo: two\nsrc/deep/b.js:1:TODO"],
    ["Grep", { pattern: "^t", path: "src/a.ts" }, "src/a.ts:3:three"],
    ["Grep", { pattern: "TODO", path: "node_modules" }, "node_modules/dep/index.js:1:TODO"],
    ["Grep", { pattern: "outside" }, "No line matches.\n[Files passed over as binary, too large or unreadable: 1.]"],
    ["Glob", { pattern: "src/**/*.?s" }, "src/a.ts\nsrc/deep/b.js"],
    ["Glob", { pattern: "*", path: "src" }, "src/a.ts"],
    ["Glob", { pattern: `${root}/*.md` }, "README.md"],
    ["Glob", { pattern: "**/secret.txt" }, "No file matches."],
    ["Transcript", {}, 'user: Fix the build.\n\nassistant: [Bash] {"command":"make"}\n\nuser: [error] 2 failed'],
    ["Transcript", { agentId: "a1" }, "user: Look around."],
  ])("%s, case %#", async (name, input, output) => {
    expect(await run(name, input)).toBe(output);
  });

  it.each([
    ["Read", { file_path: "../app-old/secret.txt" }],
    ["Read", { file_path: join(home, "app-old/secret.txt") }],
    ["Read", { file_path: "out.txt" }],
    ["Read", { file_path: "out/secret.txt" }],
    ["Read", { file_path: "out/missing.txt" }],
    ["Grep", { pattern: ".", path: ".." }],
    ["Grep", { pattern: ".", path: "out" }],
    ["Glob", { pattern: "../**" }],
    ["Glob", { pattern: "out/*" }],
    ["Glob", { pattern: `${home}/*` }],
  ])("%s stays inside the project, case %#", async (name, input) => {
    await expect(run(name, input)).rejects.toThrow("is outside the project");
  });

  it.each([
    ["Read", { file_path: "missing.txt" }, "does not exist"],
    ["Read", { file_path: "src" }, "is not a file"],
    ["Read", { file_path: "pipe" }, "is not a file"],
    ["Read", { file_path: "logo.png" }, "is not UTF-8 text"],
    ["Read", { path: "a" }, "file_path"],
    ["Grep", { pattern: "(" }, "Not a valid regular expression"],
    ["Transcript", { agentId: "../../long" }, "agentId"],
    ["Write", { file_path: "a" }, "There is no tool"],
  ])("%s %j says what is wrong", async (name, input, message) => {
    await expect(run(name, input)).rejects.toThrow(message);
  });

  it("works in a project that is reached through a symlink", async () => {
    const alias = join(home, "alias");
    expect(await run("Read", { file_path: join(alias, "..notes") }, { root: alias })).toBe("1\tdots");
  });

  it("does not take the home directory, or one above it, for a project", async () => {
    for (const directory of [root, join(root, "src")]) {
      vi.stubEnv("HOME", directory);
      await expect(run("Glob", { pattern: "*" })).rejects.toThrow("holds the home directory");
      vi.unstubAllEnvs();
    }
  });

  it("says where it cut a long file or transcript short", async () => {
    expect(await run("Read", { file_path: "long.txt" })).toMatch(
      /^1\tx.*\n\[There is more\. Read on with offset\.\]$/s,
    );
    const transcript = await run("Transcript", {}, { readTranscript: transcriptIn("long.jsonl") });
    expect(transcript).toMatch(/^\[Earlier turns are left out\.\].*user: 2999 x+$/s);
  });
});
