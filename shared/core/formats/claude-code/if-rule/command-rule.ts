import type { JsonDocument } from "../../../../protocol/document.ts";
import { cached } from "../../../../util/cached.ts";
import { isObject } from "../../../../util/json/raw.ts";
import type { InputTest, ToolInput } from "./input-test.ts";
import { analyzeShell, type ShellAnalysis, singleSpaced } from "./shell.ts";
import { compileWildcard } from "./wildcard.ts";

const analyses = new WeakMap<ToolInput, ShellAnalysis>();

/** The `git push *` of `Bash(git push *)`, tested against each simple command. */
export function compileCommandRule(content: string): InputTest {
  const pattern = singleSpaced(content.replace(/:\*$/, " *"));
  const matches = compileWildcard(pattern);
  const readsArguments = !/^[^ *]+ ?\*$/.test(pattern);

  const test: InputTest["test"] = (input) => {
    if (typeof input.command !== "string") return { unsure: "The event has no command to test." };

    const analysis = analysisOf(input, input.command);
    if (analysis.unclear) return { unsure: `The command ${analysis.unclear}, so it cannot be analysed.` };

    for (const command of analysis.commands) {
      if (matches(command)) return true;
    }
    return readsArguments && analysis.hasExpansion && { unsure: "An argument is known only when the command runs." };
  };
  const program = /^[^ *\\]+(?= |$)/.exec(pattern)?.[0];
  return {
    test,
    wantsFacts: false,
    indexKey: program === undefined ? undefined : { word: program, wordsOf: programsIn },
  };
}

/** The first word of each simple command, unless something about the call could make any rule fire. */
function programsIn({ value: { tool_input: input } }: JsonDocument): string[] | undefined {
  if (!isObject(input) || typeof input.command !== "string") return undefined;
  const { commands, unclear, hasExpansion } = analysisOf(input, input.command);
  return unclear || hasExpansion ? undefined : Array.from(commands, (command) => command.split(" ", 1).join());
}

function analysisOf(input: ToolInput, command: string): ShellAnalysis {
  return cached(analyses, input, () => analyzeShell(command));
}
