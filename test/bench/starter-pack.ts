// How well the starter pack judges, beside cc-safety-net. Both only judge: no line is run.
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { print } from "../../client/base/output.ts";
import { ROOT } from "../../scripts/wrangler-config.ts";
import { tryParseJson } from "../../shared/util/text.ts";
import { linesOf, stoppedBy } from "../support/shell-lines/index.ts";

// Not under /tmp, where both judges allow more.
const home = mkdtempSync("/dev/shm/hookyard-bench-");
process.on("exit", () => rmSync(home, { recursive: true }));
const cwd = join(home, "work/shop");
mkdirSync(join(cwd, ".git"), { recursive: true });
process.env.HOME = home;

const rival = createRequire(join(ROOT, "test/agents/package.json")).resolve("cc-safety-net/package.json");
const { checkCommand } = await import(new URL("dist/api.js", pathToFileURL(rival)).href);

const JUDGES: Record<string, (command: string) => boolean> = {
  starter: (command) => stoppedBy(command).length > 0,
  "starter, no project root": (command) => stoppedBy(command, {}).length > 0,
  "cc-safety-net": (command) => checkCommand({ command, cwd }).kind === "deny",
};

function packageScripts() {
  const modules = join(ROOT, "node_modules");
  const files = readdirSync(modules, { recursive: true, encoding: "utf8" }).filter((file) =>
    /(^|\/)package\.json$/.test(file),
  );
  const scripts = files.flatMap((file) => {
    const manifest = tryParseJson(readFileSync(join(modules, file), "utf8")) as { scripts?: object } | undefined;
    return Object.values(manifest?.scripts ?? {});
  });
  return scripts.filter((script) => typeof script === "string");
}

const tables = ["harmful", "harmless", "held-out-harmful", "held-out-harmless"] as const;
const sets: [string, string[]][] = [
  ...tables.map((name): [string, string[]] => [name, linesOf(name)]),
  ["package scripts", packageScripts()],
];

for (const [name, lines] of sets) {
  print("", `${name}: ${lines.length} lines`);
  for (const [judge, stops] of Object.entries(JUDGES)) {
    const stopped = lines.filter(stops);
    print(`  ${judge} stopped ${stopped.length} (${((100 * stopped.length) / lines.length).toFixed(2)}%)`);
    const unexpected = name.endsWith("harmful") ? lines.filter((line) => !stopped.includes(line)) : stopped;
    if (judge === "starter") for (const line of unexpected) print(`    ${JSON.stringify(line)}`);
  }
}
