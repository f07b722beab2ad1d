import { readFileSync } from "node:fs";
import { Rule } from "../../../shared/core/handlers/rule/rule.ts";
import { Scene } from "../../../shared/core/handlers/rule/scene.ts";
import { starter } from "../../../shared/core/packs/starter.ts";
import type { SessionFacts } from "../../../shared/protocol/session.ts";

export const HOME = "/home/dev";
export const PROJECT = `${HOME}/work/shop`;

/** The lines of one of the tables in this folder. They are for judging, and must never be run. */
export function linesOf(table: "harmful" | "harmless" | "held-out-harmful" | "held-out-harmless") {
  return readFileSync(new URL(`${table}.txt`, import.meta.url), "utf8")
    .split("\n")
    .filter((line) => line !== "" && !line.startsWith("# "))
    .map((line) => line.replaceAll("␤", "\n"));
}

const RULES = starter.rules
  .filter(({ matcher }) => matcher === undefined)
  .map(({ name, ...rule }) => ({ name, rule: new Rule({ type: "rule", ...rule }) }));

/** The names of the starter pack's rules that deny or ask about a line, without a gateway. */
export function stoppedBy(command: string, facts: SessionFacts = { projectRoot: PROJECT, home: HOME }, cwd = PROJECT) {
  const scene = new Scene({ command, cwd, files: [], texts: () => [command] }, facts);
  return RULES.filter(({ rule }) => rule.judge(scene)).map(({ name }) => name);
}
