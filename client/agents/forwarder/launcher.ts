import { existsSync, realpathSync } from "node:fs";
import { delimiter, dirname, isAbsolute, join } from "node:path";
import { pathToFileURL } from "node:url";

// `install` copies this into Hookyard's home, and command forwarders start it. An upgrade may move Hookyard to a folder
// of another version, so it finds the forwarder anew each time: beside the command that installed it, else on the PATH.

const [installedBy = ""] = process.argv.splice(2, 1);
const onPath = (process.env.PATH ?? "").split(delimiter).filter(isAbsolute);

const forwarder = [installedBy, ...onPath.map((directory) => join(directory, "hookyard"))]
  .filter((command) => existsSync(command))
  .map((command) => join(dirname(realpathSync(command)), "hookyard-forwarder.js"))
  .find((script) => existsSync(script));

if (forwarder) await import(pathToFileURL(forwarder).href);
else {
  console.error(`Hookyard: ${installedBy} is gone, and no hookyard is on the PATH. Install Hookyard again.`);
  process.exitCode = 1;
}
