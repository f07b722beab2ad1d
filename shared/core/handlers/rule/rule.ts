import { listOf, type RuleHandler } from "../../../protocol/rule.ts";
import type { Span } from "../../../util/text.ts";
import type { Command, FileUse } from "../../match/shell/index.ts";
import { compileConditions, type Tests } from "./conditions.ts";
import type { Scene } from "./scene.ts";
import { both, every, NO, not, some, type Truth, UNSURE, YES } from "./truth.ts";

/** That a rule applies to an event, or might. */
export interface Hit {
  isSure: boolean;
  command?: Command | undefined;
  file?: FileUse | undefined;
  /** Set if the rule might apply only because the line could not be read. */
  unreadable?: string | undefined;
}

/** How much of its line, to either side, an exception sees of something that was found. */
const CONTEXT_CHARS = 200;

/** A rule with its patterns compiled. The constructor throws a `PatternError`. */
export class Rule {
  readonly #tests: Tests;
  readonly #exceptions: Tests[];

  constructor(readonly handler: RuleHandler) {
    this.#tests = compileConditions(handler, "rule");
    this.#exceptions = listOf(handler.except).map((conditions) => compileConditions(conditions, "exception"));
  }

  /** Whether the rule looks at commands or files, and so needs to know where the session is. */
  get readsLine(): boolean {
    return [this.#tests, ...this.#exceptions].some(({ command, file }) => command ?? file);
  }

  judge(scene: Scene): Hit | undefined {
    if (!this.#tests.command && !this.#tests.file) return this.#judgeText(scene);

    let hit: Hit | undefined;
    for (const command of scene.line.commands) {
      if (this.#tests.file && command.files.length === 0) continue;
      const runs = this.#tests.command?.(command, scene) ?? YES;
      if (runs === NO) continue;

      for (const file of this.#tests.file ? scene.filesOf(command) : [undefined]) {
        const matches = both(runs, (file && this.#tests.file?.(file, scene)) ?? YES);
        if (matches === NO || this.#tests.text?.holds(this.#textsOf(command, scene)) === false) continue;

        const truth = both(matches, not(some(this.#exceptions, (tests) => this.#excepts(tests, command, file, scene))));
        if (truth === YES) return { isSure: true, command, file };
        if (truth === UNSURE) hit ??= { isSure: false, command, file };
      }
    }
    const { unreadable } = scene.line;
    return hit ?? (unreadable === undefined ? undefined : { isSure: false, unreadable });
  }

  /** What `contains` and `detects` find in a text, but for what an exception finds on the same line. */
  find(text: string): Span[] {
    const exceptions = this.#exceptions.flatMap((tests) => (tests.command || tests.file ? [] : (tests.text ?? [])));
    const spans = this.#tests.text?.find(text) ?? [];
    return spans.filter((span) => !exceptions.some((exception) => exception.holds([lineAround(text, span)])));
  }

  /** What is redacted is in the tool's output, whichever command printed it. */
  #textsOf(command: Command, scene: Scene): readonly string[] {
    return this.handler.decision === "redact" ? scene.description.texts() : scene.textsOf(command);
  }

  #judgeText(scene: Scene): Hit | undefined {
    const texts = scene.description.texts();
    if (!this.#tests.text?.holds(texts)) return undefined;
    if (this.#exceptions.length === 0) return { isSure: true };
    if (!texts.some((text) => this.find(text).length > 0)) return undefined;

    // The text belongs to no one command, so an exception has to hold for all of them.
    const exceptions = this.#exceptions.filter(({ command, file }) => command ?? file);
    const commands = exceptions.length > 0 && !scene.line.unreadable ? scene.line.commands : [];
    const isExcepted = (command: Command): Truth =>
      some(exceptions, (tests) => this.#excepts(tests, command, undefined, scene));
    const truth = commands.length === 0 ? YES : not(every(commands, isExcepted));
    return truth === NO ? undefined : { isSure: truth === YES };
  }

  /** An exception lets through one command, or one file of it. Where no file matched, it must cover them all. */
  #excepts(tests: Tests, command: Command, file: FileUse | undefined, scene: Scene): Truth {
    const runs = tests.command?.(command, scene) ?? YES;
    if (runs === NO || tests.text?.holds(this.#textsOf(command, scene)) === false) return NO;
    if (!tests.file) return runs;

    const files = file ? [file] : scene.filesOf(command);
    return files.length === 0
      ? NO
      : both(
          runs,
          every(files, (one) => tests.file?.(one, scene) ?? NO),
        );
  }
}

function lineAround(text: string, { start, end }: Span): string {
  const before = text.slice(Math.max(0, start - CONTEXT_CHARS), start);
  const [after] = text.slice(end, end + CONTEXT_CHARS).split("\n", 1);
  return before.slice(before.lastIndexOf("\n") + 1) + text.slice(start, end) + after;
}
