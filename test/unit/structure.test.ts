import { readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, it } from "vitest";
import { AGENTS } from "../../shared/core/agents/index.ts";
import { AgentNameSchema } from "../../shared/protocol/agent.ts";
import { DialectNameSchema } from "../../shared/protocol/hook.ts";

const sources = ["client", "shared", "workers"]
  .flatMap((top) => readdirSync(top, { recursive: true, encoding: "utf8" }).map((path) => join(top, path)))
  .filter((path) => /\.tsx?$/.test(path) && !path.includes("/."));

/** Each relative import, of types and on demand too, as a pair of paths. */
const imports = sources.flatMap((from) =>
  Array.from(readFileSync(from, "utf8").matchAll(/\b(?:from |import\(?\s*)"(\.[^"]+)"/g), ([, to = ""]) => [
    from,
    join(dirname(from), to),
  ]),
);

/** An import counts between the two entries, files or whole folders, of the nearest folder that holds both ends. */
function entriesInCycles(pairs: string[][]) {
  const edges = new Map<string, Set<string>>();
  for (const pair of pairs) {
    const [from = [], to = []] = pair.map((path) => path.split("/"));
    const depth = from.findIndex((part, index) => part !== to[index]) + 1;
    const [a = "", b = ""] = [from, to].map((parts) => parts.slice(0, depth).join("/"));
    edges.set(a, (edges.get(a) ?? new Set<string>()).add(b));
  }

  return [...edges.keys()].sort().filter((start) => {
    const reached = new Set(edges.get(start));
    for (const entry of reached) for (const next of edges.get(entry) ?? []) reached.add(next);
    return reached.has(start);
  });
}

it("finds a cycle between folders whose files have none", () => {
  const pairs = ["x/a/1 x/b/1", "x/b/2 x/c", "x/c x/a/2", "x/d x/a/1"].map((pair) => pair.split(" "));
  expect(entriesInCycles(pairs)).toEqual(["x/a", "x/b", "x/c"]);
});

it.for(["client", "shared", "workers"])("has no file or folder of %s in an import cycle", (top) => {
  const own = imports.filter(([from]) => from?.startsWith(top));
  expect(own.length).toBeGreaterThan(0);
  expect(entriesInCycles(own)).toEqual([]);
});

it("names Claude Code's variables, folder and events nowhere in the device or the commands", () => {
  const mention = /CLAUDE_|\.claude\b|[=!]== "(claude-code|agentheya)"|"(Session(Start|End)|(Pre|Post)ToolUse|Stop)"/;
  const files = sources.filter((path) => /^client\/(base|device|cli)\//.test(path));
  expect(files.filter((path) => mention.test(readFileSync(path, "utf8")))).toEqual([]);
});

it("tests for a format, an agent or one of their events only in their own folders", () => {
  const owners = [...DialectNameSchema.options, ...AgentNameSchema.options];
  const events = Object.values(AGENTS).flatMap((agent) => [...agent.events.keys()]);
  const name = `"(?:${[...owners, ...events].join("|")})"`;
  const test = new RegExp(
    `[=!]== ${name}|${name} [=!]==|case ${name}|(?:includes|has)\\(${name}|${name}\\]\\.includes`,
  );
  expect('row.name === "Stop"').toMatch(test);

  // The agent SDK is the client's half of the conversation agent.
  const isOwn = (path) => path.startsWith("client/sdk/agent/") || owners.some((owner) => path.includes(`/${owner}/`));
  expect(sources.filter((path) => !isOwn(path) && test.test(readFileSync(path, "utf8")))).toEqual([]);
});
