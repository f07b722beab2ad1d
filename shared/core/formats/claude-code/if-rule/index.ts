import { skipped } from "../../../../protocol/outcome.ts";
import { isObject } from "../../../../util/json/raw.ts";
import { PatternError } from "../../../match/regex.ts";
import type { Filter, Match } from "../../format.ts";
import { isMonitoredCommand, MONITOR } from "../monitor.ts";
import { isMcpServerName, miscasedTool, namesOfTool } from "../tool-names.ts";
import { compileCommandRule } from "./command-rule.ts";
import type { InputTest } from "./input-test.ts";
import { compilePathRule } from "./path-rule.ts";
import { compileWildcard } from "./wildcard.ts";

const MATCH: Match = { kind: "match" };
/** `Bash(a) || Bash(b)`, `Bash(a), Read`, `Read|Bash(a)` and the like. */
const JOINED_RULES = [/\)(?:[\s|&,]|or|and)+[A-Z]\w+(?:\(|$)/, /^\w+[\s|&,]+[A-Z]\w+(?:\(|$)/];

/** A hook's `if` rule, tested against a tool event. Throws a `PatternError` for a rule that could never match. */
export function compileIfRule(rule: string): Omit<Filter, "selects"> {
  if (rule === "") return { matches: () => MATCH, wantsFacts: false };

  const { tool, content } = parseRule(rule.trim());
  const names = namesOfTool(tool);
  const inputTest = content === "" || content === "*" ? undefined : compileInputTest(tool, content);
  const miss = skipped("if", `The call does not match ${rule}.`);

  const matches: Filter["matches"] = (payload, facts) => {
    // As with a matcher, an event that names no tool might be a call of any.
    const called = payload.string("tool_name") ?? tool;
    const isCalled = names.includes(called) || (tool === "Bash" && isMonitoredCommand(payload));
    if (!isCalled) return miss;
    if (!inputTest) return MATCH;

    const input = payload.value.tool_input;
    const result = inputTest.test(isObject(input) ? input : {}, facts, payload.string("cwd"));
    if (typeof result === "boolean") return result ? MATCH : miss;
    return { kind: "unsure", message: `${result.unsure} The hook runs, since the call might match ${rule}.` };
  };
  const indexKey = inputTest?.indexKey && { ...inputTest.indexKey, otherwise: miss };
  return { matches, indexKey, wantsFacts: inputTest?.wantsFacts ?? false };
}

function parseRule(rule: string): { tool: string; content: string } {
  if (JOINED_RULES.some((form) => form.test(rule))) {
    throw new PatternError('"if" takes one rule, and joined rules never match. Use one hook for each rule.');
  }
  if (/^mcp__[^(]*\*/.test(rule) || isMcpServerName(rule)) {
    throw new PatternError(
      "A rule must name one MCP tool in full, such as mcp__db__query. For a whole server use the matcher mcp__db__.*",
    );
  }

  const [, tool, content = ""] = /^([\w.-]+)(?:\((.*)\))?$/s.exec(rule) ?? [];
  if (tool === undefined) {
    throw new PatternError(
      "Expected Tool or Tool(pattern), such as Bash(git push *). To select tools by a pattern, use the matcher.",
    );
  }
  const spelling = miscasedTool(tool);
  if (spelling) throw new PatternError(`Case matters in a tool's name, so "${tool}" never matches. Write ${spelling}.`);

  return { tool, content: content.trim().replace(/\\([()\\])/g, "$1") };
}

function compileInputTest(tool: string, content: string): InputTest {
  switch (tool) {
    case "Bash":
    case MONITOR:
      return compileCommandRule(content);
    case "PowerShell":
      return { test: () => ({ unsure: "PowerShell commands are not analysed." }), wantsFacts: false };
    case "Edit":
    case "MultiEdit":
    case "Read":
    case "Write":
      return compilePathRule(content, "file_path");
    case "Glob":
    case "Grep": {
      const matches = compileWildcard(content);
      return { test: ({ pattern }) => typeof pattern === "string" && matches(pattern), wantsFacts: false };
    }
    case "NotebookEdit":
      return compilePathRule(content, "notebook_path");
    default:
      throw new PatternError(
        `A rule cannot test the input of ${tool}, so this one never matches. Write just ${tool}, and let the hook read the input.`,
      );
  }
}
