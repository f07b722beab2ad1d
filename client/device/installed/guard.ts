import { homedir } from "node:os";
import { resolve } from "node:path";
import type { EventRow } from "../../../shared/core/formats/format.ts";
import { Rule } from "../../../shared/core/handlers/rule/rule.ts";
import { sceneOf } from "../../../shared/core/handlers/rule/scene.ts";
import { normalizePath } from "../../../shared/core/match/glob.ts";
import type { JsonDocument } from "../../../shared/protocol/document.ts";
import type { SessionFacts } from "../../../shared/protocol/session.ts";
import { homePath } from "../../base/profile.ts";
import { realPath } from "./real-path.ts";

/** Finds the tool calls that would read Hookyard's keys or change its state. No policy can switch it off. */
export class Guard {
  readonly #home = homedir();
  readonly #rules: Rule[];

  constructor() {
    const written = normalizePath(resolve(homePath()));
    const folders = [...new Set([written, realPath(written)])].map((path) => path.replace(/[*?[\]{}]/g, "?"));
    this.#rules = [
      new Rule({
        type: "rule",
        touches: folders.map((folder) => `${folder}/**`),
        except: { touches: folders.map((folder) => `${folder}/plugin-data/**`) },
      }),
      // The other commands act with a saved key, or on this machine's connection.
      new Rule({
        type: "rule",
        runs: [
          "{hookyard,hookyard@*,hookyard-client,hookyard-client@*}",
          "{pkill,killall} *hookyard*",
          "{systemctl,launchctl} {stop,disable,unload,bootout} *hookyard*",
        ],
        except: { runs: "{hookyard,hookyard@*,hookyard-client,hookyard-client@*} {--help,--version}" },
      }),
    ];
  }

  watches(row: EventRow): boolean {
    return row.decisions.includes("ask");
  }

  isReachedBy(payload: JsonDocument, row: EventRow, facts: SessionFacts): boolean {
    if (!this.watches(row)) return false;
    const scene = sceneOf(payload, row, facts.home ? facts : { ...facts, home: this.#home });
    return this.#rules.some((rule) => {
      const hit = rule.judge(scene);
      // Without a sign of Hookyard in it, a line that cannot be read, or `$cmd`, is no cause to trouble the user.
      return (
        hit !== undefined && (hit.isSure || hit.file !== undefined || /hookyard/i.test(scene.description.command ?? ""))
      );
    });
  }
}
