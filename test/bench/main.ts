import { readdirSync } from "node:fs";
import { availableParallelism, loadavg } from "node:os";
import { Argument, Command } from "commander";
import { print } from "../../client/base/output.ts";
import { integerBetween } from "../../client/cli/input.ts";
import { bundle } from "../../scripts/bundle.ts";
import { useScratchRoot } from "../support/scratch.ts";
import { Bench } from "./bench.ts";
import { measure } from "./measure.ts";
import { report } from "./report.ts";
import type { Scenario, Survey } from "./scenario.ts";

const NAMES = readdirSync(new URL("scenarios", import.meta.url))
  .filter((file) => file.endsWith(".ts"))
  .map((file) => file.slice(0, -".ts".length));

const program = new Command("npm run bench --")
  .addArgument(new Argument("[scenario...]", "all of them by default").choices(NAMES))
  .option("--rounds <count>", "rounds, after one to warm up", integerBetween(1, 100), 5)
  .option("--ms <duration>", "each contender's time in a round", integerBetween(1, 60_000), 2000)
  .parse();
const { rounds, ms } = program.opts();

process.on("exit", useScratchRoot());
process.on("SIGINT", () => process.exit(130));
await bundle();
print(`Node ${process.version}, ${availableParallelism()} cores, load ${loadavg()[0]}, ${rounds} rounds of ${ms} ms`);

for (const name of program.args.length > 0 ? program.args : NAMES) {
  const bench = new Bench();
  try {
    const scenario: Scenario | Survey = (await import(`./scenarios/${name}.ts`)).default;
    print("", `${name}: ${scenario.title}`, "");
    if ("run" in scenario) await scenario.run(bench);
    else report(await measure(await scenario.setup(bench), rounds, ms), scenario.ratios);
  } catch (error) {
    console.error(`${name} did not finish:`, error);
    process.exitCode = 1;
  } finally {
    await bench.close();
  }
}
