import { describe, expect, it } from "vitest";
import { readShell } from "../../shared/core/match/shell/index.ts";

const read = (line: string) => readShell(line, { cwd: "/p", home: "/h/me", projectRoot: "/p" });
const shown = (text: string) => text.replaceAll("\0", "¿");
const words = (line: string) => read(line).commands.map(({ program, args }) => shown([program, ...args].join("|")));
const files = (line: string) =>
  read(line).commands.flatMap((command) => command.files.map(({ access, path }) => shown(`${access} ${path}`)));

describe("the words of a line", () => {
  it.each([
    [`/bin/RM -f 'a b' "c"d e\\ f`, ["rm|-f|a b|cd|e f"]],
    ["a ~ ~/x '~' ~you/y", ["a|/h/me|/h/me/x|~|/h/you/y"]],
    ["a x{1,{2,3}}y {1..3} {1..999}", ["a|x1y|x2y|x3y|1|2|3|?*"]],
    [`X='1 2'; a $X "$X" $Y "$Y" b$Y`, ["a|1|2|1 2|¿...|¿|b¿"]],
    ["F=d/n.tar.gz; a ${F%.*} ${F%%.*} ${F##*/} ${F/n/m} ${G:-z}", ["a|d/n.tar|d/n|n.tar.gz|d/m.tar.gz|z"]],
    [`L=(a 'b c'); L+=(d); x "\${L[@]}" \${L[0]}`, ["x|a|b c|d|a"]],
    ["X=1 a $X; b $X", ["a|¿...", "b|¿..."]],
    ["X=1; (X=2); X=3 | b; a $X", ["b", "a|1"]],
    [`X=1; if t; then X=2; a $X; fi; b "$X"`, ["t", "a|2", "b|¿"]],
    [`f() { a "$2" "$@"; }; g() { never; }; f 1 2`, ["a|2|1|2"]],
    ["for x in 1 2; do a $x; done", ["a|1", "a|2"]],
    [
      "sudo -u me env A=1 sh -c 'b $A $1' _ z",
      ["sudo|-u|me|env|A=1|sh|-c|b $A $1|_|z", "env|A=1|sh|-c|b $A $1|_|z", "sh|-c|b $A $1|_|z", "b|1|z"],
    ],
    ["echo 1 2 | xargs -I% a %/x", ["echo|1|2", "xargs|-I%|a|%/x", "a|1/x", "a|2/x"]],
    ["a $(( $(b) + 1 )); [[ -n $(c) ]]; d ${X:0:$(e)}", ["b", "a|?*", "c", "e", "d|¿..."]],
    ["cat <<'E'\n$(never)\nE", ["cat"]],
  ])("%j", (line, expected) => expect(words(line)).toEqual(expected));
});

it.each([
  ["cd a; cat ../b < c > /d 2>&1", ["read /p/b", "read /p/a/c", "write /d"]],
  ["(cd /a); rm b", ["delete /p/b"]],
  [`cd "$D" && rm b`, ["delete ¿/b"]],
  ["test -d /a && cd /a; rm b", ["delete ¿/b"]],
  ["rm -r a/*", ["delete /p/a/*", "delete /p/a"]],
  ["sudo grep -e a b", ["read /p/b"]],
  ["git -C /a add b", ["read /a/b"]],
  ["dd if=a of=~/b", ["read /p/a", "write /h/me/b"]],
  ["curl -sso out -vvd@in example.com/", ["read /p/example.com", "read /p/in", "write /p/out"]],
  ["echo a; ls b", []],
])("finds the files of %j", (line, expected) => expect(files(line)).toEqual(expected));

it("tells output that is read from output that is run", () => {
  expect(read("a | b | sh; c | sh -c d").commands).toMatchObject([
    { program: "a" },
    { program: "b", inputFrom: [0] },
    { program: "sh", codeFrom: [0, 1] },
    { codeFrom: [] },
    { program: "c" },
    { program: "sh", inputFrom: [4], codeFrom: [] },
    { program: "d" },
  ]);
});

it.each([
  ["bad syntax", "a 'b", "is not valid Bash"],
  ["bad syntax in a substitution", "a $(if)", "is not valid Bash"],
  ["a function that calls itself", ":(){ :|:& };:", "is nested too deeply"],
  ["an eval that feeds itself", `X='eval "$X"'; eval "$X"`, "is nested too deeply"],
  ["an explosion of braces", `a ${"{1,2}".repeat(40)}`, "expands to too much"],
  ["a variable that doubles", `X=ab; ${"X=$X$X; ".repeat(60)}`, "expands to too much"],
  ["loops in loops", `${"for x in 1 2 3 4; do ".repeat(20)}a${"; done".repeat(20)}`, "expands to too much"],
  ["wrappers that can be read in many ways", `${"sudo --x ".repeat(60)}a`, "has too many wrappers"],
  [
    "a long list put into a long command",
    `echo ${"a ".repeat(1900)}| xargs -I% b ${"c".repeat(9000)}%`,
    "expands to too much",
  ],
  ["ten megabytes", "a b; ".repeat(2_000_000), "is too long"],
])("gives up on %s, and says so", (_, line, why) => expect(read(line).unreadable).toContain(why));

it("reads a line that writes a large file", () => {
  const line = read(`cat > a.txt <<'E'\n${"some text\n".repeat(50_000)}E\nrm b`);
  expect(line.unreadable).toBeUndefined();
  expect(line.commands.map(({ program }) => program)).toEqual(["cat", "rm"]);
});
