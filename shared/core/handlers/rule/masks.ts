import { REDACTED } from "../../../protocol/redacted.ts";
import { listOf, type RuleHandler } from "../../../protocol/rule.ts";
import type { Command } from "../../match/shell/index.ts";
import { compileNames } from "./commands.ts";
import { accessesOf } from "./conditions.ts";
import type { Scene } from "./scene.ts";

const hasMask = (text: string): boolean => text.includes(REDACTED);

/** Tests whether a trace's mask is in a part of the event on which the rule's verdict could depend. */
export function compileMaskTest(handler: RuleHandler): (scene: Scene) => boolean {
  const { runs, runsOutputOf, decision } = handler;
  const exceptions = listOf(handler.except);
  const accesses = accessesOf(handler);
  const readsText = [handler, ...exceptions].some(({ contains, detects }) => contains ?? detects);
  if (!runs && !runsOutputOf && accesses.length === 0) return (scene) => scene.description.texts().some(hasMask);

  const isRun = runs && compileNames(listOf(runs));
  const isSource = runsOutputOf && compileNames(listOf(runsOutputOf));

  function seesMaskIn(command: Command, scene: Scene): boolean {
    const { program, args, codeFrom } = command;
    if (hasMask(program)) return true;
    if (isRun && !isRun(command)) return false;
    if (isRun && args.some(hasMask)) return true;

    if (isSource) {
      const sources = codeFrom.map((place) => scene.line.commands[place] as Command).filter(isSource);
      if (sources.length === 0) return false;
      if (sources.some((source) => source.args.some(hasMask))) return true;
    }
    if (accesses.length > 0) {
      const files = command.files.filter(({ access }) => accesses.includes(access));
      if (files.length === 0) return false;
      if (files.some(({ path }) => hasMask(path))) return true;
    }
    return readsText && (decision === "redact" ? scene.description.texts() : scene.textsOf(command)).some(hasMask);
  }

  // A mask that took in a quote can be what makes a line unreadable.
  return (scene) =>
    (scene.line.unreadable !== undefined && hasMask(scene.description.command ?? "")) ||
    scene.line.commands.some((command) => seesMaskIn(command, scene));
}
