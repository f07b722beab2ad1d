import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { compileIfRule } from "../../shared/core/formats/claude-code/if-rule/index.ts";
import { compileMatcher, matcherWarnings } from "../../shared/core/formats/claude-code/matcher.ts";
import { findEvent } from "../../shared/core/formats/events.ts";
import type { EventRow } from "../../shared/core/formats/format.ts";
import { PatternError } from "../../shared/core/match/regex.ts";
import { JsonDocument } from "../../shared/protocol/document.ts";

const SEEDED = { seed: 34, numRuns: 300 };
const FACTS = { projectRoot: "/home/dev/app", home: "/home/dev" };
const row = (event: string) => findEvent(event) as EventRow;

function match(rule: string, input: object, facts: object = FACTS, cwd = "/home/dev/app") {
  const payload = { tool_name: /^\w+/.exec(rule)?.[0], tool_input: input, cwd };
  return compileIfRule(rule).matches(JsonDocument.parse(JSON.stringify(payload)), facts).kind;
}

describe("matchers", () => {
  it.each([
    ["PreToolUse", "Edit", ["Edit"], ["NotebookEdit"]],
    ["PreToolUse", "Edit.*", ["Edit", "NotebookEdit"], ["Write"]],
    ["PreToolUse", "__proto__|constructor", ["__proto__", "constructor"], ["toString"]],
    ["SubagentStart", "code-reviewer, Task", ["code-reviewer", "Task"], ["my-code-reviewer", "Agent"]],
    ["FileChanged", "Makefile|justfile", ["/a/Makefile", "C:\\a\\justfile"], ["/Makefile/a", "/a/GNUMakefile"]],
    ["FileChanged", "my-file", ["/a/not-my-file.txt"], ["/my-file/a"]],
    ["StopFailure", "rate_limit|overloaded", ["overloaded"], ["billing_error"]],
    ["StopFailure", "rate_limit, overloaded", [], ["rate_limit", "overloaded"]],
    ["PreModelSwitch", "claude-opus-5-6", ["claude-opus-5-6", "claude-opus-5-6[1m]"], ["opus"]],
    ["Stop", "(", [""], []],
  ])("on %s, %s", (event, matcher, selected, passedOver) => {
    expect([...selected, ...passedOver].filter(compileMatcher(matcher, row(event)))).toEqual(selected);
  });

  it.each([
    ["PreToolUse", "mcp__db", "mcp__db__.*"],
    ["PreToolUse", "Bash(git *)", 'move Bash(git *) to "if"'],
    ["PreToolUse", "Read|bash", "Write Bash"],
    ["PreToolUse", "Bash Read", "a space does not separate"],
    ["PreToolUse", " ", "holds no name"],
    ["PreToolUse", "Bash,Wri.*", "a comma does not separate"],
    ["PreToolUse", "B*", "selects everything"],
    ["PreToolUse", 'tool == "Bash"', "no expression"],
    ["PreToolUse", 'tool == "Edit" || tool == "Write"', "|| selects everything"],
    ["Stop", "Bash", "the matcher is ignored"],
  ])("warns on %s of %j", (event, matcher, advice) => {
    expect(matcherWarnings(matcher, row(event))).toEqual([expect.stringContaining(advice)]);
  });

  it("has nothing against ordinary matchers", () => {
    const ordinary = [
      "",
      "*",
      ".*",
      "Write|Edit",
      "mcp__db__query",
      "mcp__*",
      "Web(Fetch|Search)",
      "mcp__(.*)",
      "a{1,2}",
    ];
    expect(ordinary.flatMap((matcher) => matcherWarnings(matcher, row("PreToolUse")))).toEqual([]);
  });

  it("selects by a list of names exactly those names", () => {
    const name = fc.stringMatching(/^[a-c_-]{1,3}$/);
    const joint = fc.constantFrom("|", ",", ", ", " | ", "||");
    const property = fc.property(fc.array(name, { minLength: 1 }), joint, name, (names, separator, tool) => {
      const selects = compileMatcher(names.join(separator), row("PreToolUse"));
      expect([...names, tool].map(selects)).toEqual([...names.map(() => true), names.includes(tool)]);
    });
    fc.assert(property, SEEDED);
  });
});

describe("command rules", () => {
  const disguise = fc.constantFrom(
    ...["ls && @", "@ || ls", "ls | @", "ls\n@", "( @ )", "{ @; }", "echo $( @ )", 'echo "$( @ )"', "X=$( @ )"],
    ...["if @; then ls; fi", "for f in a; do @; done", "while ls; do @; done", "cat <( @ )", "ls > $( @ )"],
    ...["echo ${X:-$( @ )}", "echo $(( $( @ ) ))", "[[ -n $( @ ) ]]", "f() { @; }", "cat <<< $( @ )"],
  );
  const prefix = fc.constantFrom(
    "env -u B A=1 ",
    "sudo -Eu root ",
    "sudo --new x ",
    "flock -n f ",
    "timeout -k 1 5 ",
    "nice -n5 ",
    "xargs -0 ",
  );
  const hidden = (command: string) =>
    fc
      .tuple(fc.array(prefix, { maxLength: 3 }), fc.array(disguise, { maxLength: 4 }))
      .map(([prefixes, layers]) =>
        layers.reduce((inner, layer) => layer.split("@").join(inner), prefixes.join("") + command),
      );

  it("runs the hook wherever the command stands", () => {
    const property = fc.property(hidden("rm -rf a"), (command) => match("Bash(rm -rf *)", { command }) !== "skipped");
    fc.assert(property, SEEDED);
  });

  it("never claims a match for a command that is only quoted", () => {
    const property = fc.property(
      hidden("echo 'a; rm -rf a'"),
      (command) => match("Bash(rm *)", { command }) !== "match",
    );
    fc.assert(property, SEEDED);
  });

  it("has an answer for any command", () => {
    const unit = fc.constantFrom(..."\"'`$(){}[]<>|&;\\\n #=*a", "<<", "$(", "${", "if ", "sudo ");
    const property = fc.property(
      fc.string({ unit, maxLength: 40 }),
      (command) => match("Bash(rm *)", { command }) !== "match",
    );
    fc.assert(property, SEEDED);
  });

  it.each([
    ["while false; do :; done"],
    ["/bin/r? a"],
    ["sudo $X"],
    [`${"sudo ".repeat(1900)}ls`],
    [`${"$(".repeat(3000)}ls${")".repeat(3000)}`],
    [`echo $((${"1+".repeat(4900)}$(date)))`],
    [`echo $((${"(".repeat(4900)}$(date)${")".repeat(4900)}))`],
    [`echo $((${"!".repeat(9900)}$(date)))`],
    [`echo ${"${X:-".repeat(1500)}$(date)${"}".repeat(1500)}`],
    [`[[ ${"( ".repeat(2400)}$(date)${" )".repeat(2400)} ]]`],
    ["a;".repeat(5_000_000)],
    [undefined],
  ])("is unsure of command %#", (command) => {
    expect(match("Bash(date *)", { command })).toBe("unsure");
  });

  it("reads a here-document that stands for a word", () => {
    expect(match("Bash(git push *)", { command: "git \"$(cat <<'E'\npush\nE\n)\"" })).toBe("match");
  });
});

describe("path rules", () => {
  it.each([
    ["Write(src/**)", "/home/dev/app/docs/../src/a.ts", "match"],
    ["Write(src/**)", "/home/dev/app/src/../a.ts", "skipped"],
    ["Write(src/**)", "/home/dev/app-old/src/a.ts", "skipped"],
    ["Write(src/**)", "src/a.ts", "match"],
    ["Write([ab].?s)", "/home/dev/app/b.ts", "match"],
    ["Write(src/**)", "/a".repeat(5_000_000), "unsure"],
  ])("%s on path %#", (rule, file_path, kind) => {
    expect(match(rule, { file_path })).toBe(kind);
  });

  it("reads a relative rule from both the project root and the working directory", () => {
    const afterCd = (rule: string) =>
      match(rule, { file_path: "/home/dev/app/src/gen/a.ts" }, FACTS, "/home/dev/app/src");
    expect(["Write(src/**)", "Write(gen/**)", "Write(/gen/**)"].map(afterCd)).toEqual(["match", "match", "skipped"]);
  });

  it("reads Windows paths", () => {
    const facts = { projectRoot: "C:\\work\\app" };
    const onWindows = (rule: string) => match(rule, { file_path: "c:\\work\\app\\src\\a.ts" }, facts, "C:\\work\\app");
    expect(["Write(/src/**)", "Write(//c/work/**)", "Write(/a.ts)"].map(onWindows)).toEqual([
      "match",
      "match",
      "skipped",
    ]);
  });

  it("never skips for want of the root or home what it would match knowing them", () => {
    const segments = (...names: string[]) =>
      fc.array(fc.constantFrom(...names), { minLength: 1, maxLength: 3 }).map((parts) => parts.join("/"));
    const start = fc.constantFrom("", "./", "/", "~/");
    const property = fc.property(
      start,
      segments("app", "a", "*", "**"),
      segments("app", "a", "b"),
      (from, glob, path) => {
        const [rule, input] = [`Read(${from}${glob})`, { file_path: `/home/dev/${path}` }];
        fc.pre(match(rule, input, FACTS, "/tmp") === "match");
        expect(match(rule, input, {}, "/tmp")).not.toBe("skipped");
      },
    );
    fc.assert(property, SEEDED);
  });
});

it("compiles any rule or refuses it with a reason", () => {
  const content = fc.string({ unit: fc.constantFrom(..."*?[]!^-{},\\/~.():z a🐢"), maxLength: 12 });
  const property = fc.property(fc.constantFrom("Bash", "Read", "Grep"), content, (tool, pattern) => {
    try {
      match(`${tool}(${pattern})`, { command: "ls", file_path: "/a", pattern: "a" });
    } catch (error) {
      expect(error).toBeInstanceOf(PatternError);
    }
  });
  fc.assert(property, SEEDED);
});

it("passes over by its indexKey only a rule that would not have matched", () => {
  const words = fc.array(
    fc.constantFrom("git", "gitk", "rm", "push", "sudo", "A=1", "&&", "|", '"git"', "$X", "'", "\\rm"),
    { maxLength: 6 },
  );
  const content = fc.array(fc.constantFrom("git", "rm", "push", " ", "*", ":*", "\\*"), { minLength: 1, maxLength: 4 });
  let passedOver = 0;
  const property = fc.property(content, words, (pieces, command) => {
    const { indexKey, matches } = compileIfRule(`Bash(${pieces.join("")})`);
    const payload = JsonDocument.parse(
      JSON.stringify({ tool_name: "Bash", tool_input: { command: command.join(" ") } }),
    );
    if (indexKey?.wordsOf(payload)?.includes(indexKey.word) !== false) return;
    passedOver++;
    expect(matches(payload, {})).toEqual(indexKey.otherwise);
  });
  fc.assert(property, { ...SEEDED, numRuns: 3000 });
  expect(passedOver).toBeGreaterThan(100);
});
