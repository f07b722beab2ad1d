import { fileURLToPath } from "node:url";
import { programsBeside } from "../../base/node-command.ts";
import { runJob } from "../claude-code/forwarder.ts";
import { RELAY_JOB } from "../program.ts";
import { relay } from "./relay.ts";

// The program behind the command forwarders. Every session waits for it, so it loads neither the CLI nor more of zod than zod/mini.

const [job = "", home, ...words] = process.argv.slice(2);
const env = { ...process.env } as Record<string, string>;
// The client's environment need not be the one that `install` ran in.
process.env.HOOKYARD_HOME = home;

try {
  const programs = programsBeside(fileURLToPath(import.meta.url));
  if (job === RELAY_JOB) process.stdout.write(await relay(words, env, programs));
  // `doctor` asks only whether the program starts. The first release's forwarders still ask for a watcher, once.
  else if (job !== "check" && job !== "watch") await runJob(job, words[0], env, programs);
} catch (error) {
  console.error(`Hookyard: ${error instanceof Error ? error.message : error}`);
  process.exitCode = 1;
}
