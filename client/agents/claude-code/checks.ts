import { spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { isDeepStrictEqual } from "node:util";
import { CLAUDE_CODE_EVENTS } from "../../../shared/core/formats/claude-code/events.ts";
import { isInstalled } from "../../../shared/core/formats/claude-code/forwarder.ts";
import { homePath } from "../../base/profile.ts";
import { quote } from "../../base/quote.ts";
import type { Problem } from "../findings.ts";
import { handlersIn, loadSettings } from "../hooks-file.ts";
import { PAUSED } from "../plan.ts";
import { additionsOf } from "./forwarder-entries.ts";
import { type Installation, PAUSE_MARK } from "./installations.ts";
import { isPrivateAddress } from "./private-address.ts";
import { conflictsOf } from "./settings-conflicts.ts";
import { reasonsToSkip } from "./skipped-file.ts";

/** All that can be found wrong with an installation without asking the gateway. */
export function problemsOf(installation: Installation, files: readonly string[]): Problem[] {
  return [
    ...forwarderProblems(installation),
    ...reasonsToSkip(installation.file),
    ...unknownEvents(installation.file),
    ...conflictsOf(installation, files),
    ...addressProblems(installation),
    ...installation.plan.unreachable.map(({ name, event }) => ({
      what: `The ${event} hook "${name}" gets no events, because a forwarder there would break worktrees.`,
      fix: "Add blocking hooks that create and remove worktrees in every project, or keep this one in a settings file.",
    })),
  ];
}

export function reinstall({ file, cloud }: Installation): string {
  return `Run: hookyard install claude-code${cloud ? " --cloud" : ""} --settings ${quote(file)}`;
}

function forwarderProblems(installation: Installation): Problem[] {
  const { file, cloud, paused, program } = installation;
  const problems: Problem[] = [];
  const isPaused = cloud ? existsSync(homePath(PAUSE_MARK)) : paused;
  if (isPaused) problems.push(PAUSED);

  const [first = "", ...words] = program;
  const trial = cloud ? undefined : spawnSync(first, [...words, "check"], { encoding: "utf8" });
  if (trial && trial.status !== 0) {
    const why = trial.error?.message ?? trial.stderr.trim().split("\n")[0];
    problems.push({ what: `The command forwarders cannot start: ${why}`, fix: reinstall(installation) });
  }

  const present = handlersIn(loadSettings(file)).filter(({ handler }) => isInstalled(handler));
  const handlersOn = (name: string): unknown[] =>
    present.flatMap(({ event, handler }) => (event === name ? [handler] : []));
  const altered = [...additionsOf(installation).handlers]
    .filter(([event, expected]) => !isDeepStrictEqual(handlersOn(event), expected))
    .map(([event]) => event);
  if (altered.length > 0) {
    const what = `In ${file}, the forwarders for ${altered.join(", ")} are missing or altered.`;
    problems.push({ what, fix: reinstall(installation) });
  }
  return problems;
}

function unknownEvents(path: string): Problem[] {
  const unknown = Object.keys(Object(loadSettings(path).hooks)).filter((event) => !CLAUDE_CODE_EVENTS.has(event));
  return unknown.map((event) => ({
    what: `${path} has hooks on the unknown event "${event}", at which Claude Code stops to ask.`,
    fix: "Rename or remove it.",
  }));
}

function addressProblems({ url }: Installation): Problem[] {
  if (!isPrivateAddress(url)) return [];
  const what = `Claude Code calls no http hook at a private address such as ${url}.`;
  return [{ what, fix: "Give the gateway a public address, or forward a local port to it." }];
}
