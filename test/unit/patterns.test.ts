import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { compileProjectGlob } from "../../shared/core/match/project.ts";
import { compileRegex, PatternError } from "../../shared/core/match/regex.ts";

describe("regular expressions", () => {
  it.each([
    ["^(?!Read$).*", ["Bash", "ReadMore"], ["Read"]],
    ["^(?!Read$)(?!Glob$)(?=.*a).+", ["Bash"], ["Read", "Glob", "Edit"]],
    ["^Read$|^(?!mcp__)(?=.*Edit)", ["Read", "NotebookEdit"], ["mcp__a__Edit", "Bash"]],
    ["^mcp__(?!memory__).*", ["mcp__db__query"], ["mcp__memory__read"]],
    ["^((?!delete).)*$", ["list_files"], ["mcp__fs__delete_file"]],
    ["(?<!Notebook)Edit$", ["Edit", "MultiEdit"], ["NotebookEdit"]],
    ["^(?<tool>Ba)sh", ["Bash"], ["bash"]],
    ["\\ABash\\z", ["ABashz"], ["Bash"]],
    ["^[[:alpha:]]$", ["a]"], ["b"]],
    ["^(?!ż)🐢.$", ["🐢ó"], ["żó"]],
  ])("%s", (source, selected, passedOver) => {
    expect([...selected, ...passedOver].filter(compileRegex(source))).toEqual(selected);
  });

  it.each([
    ["(a)\\1", /back-reference/],
    ["(?<a>x)\\k<a>", /back-reference/],
    ["(?<=a)b(?=c)", /both ahead and behind/],
    ["(a{100}){100}", /too costly/],
    ["a{1000}".repeat(3), /too costly/],
    ["a{1001}", /cannot be compiled/],
    [`${"(".repeat(900)}a${")".repeat(900)}`, /cannot be compiled/],
    ["(", /unterminated group/],
    ["(?i)bash", /\[Bb\]ash/],
  ])("refuses pattern %#, and says why", (source, reason) => {
    expect(() => compileRegex(source)).toThrow(PatternError);
    expect(() => compileRegex(source)).toThrow(reason);
  });

  it.each(["^(a+)+$", "^(?=(a|aa)+$)", "(.*a){20}$"])("finishes %s, where backtracking never would", (source) => {
    expect(compileRegex(source)(`${"a".repeat(5000)}!`)).toBe(false);
  });

  it("agrees with JavaScript on every pattern that both accept", () => {
    const atoms = String.raw`a b _ - . ^ $ { } ] \b \B \d \W \s \S \n \. \A \z \p \Q \x61 \u0062 \0 \cJ`.split(" ");
    const classes = String.raw`[ab] [^a] [a-c] [\w-.] [a-\d] [-a] [a-] [] [^] [\b] [\]a] [[] [^\S] [+--]`.split(" ");
    const quantifier = fc.constantFrom("", "", "", "*", "+", "?", "*?", "{2}", "{01,2}", "{1,}", "{,2}");
    const patternWith = (openers: string[]) =>
      fc.letrec<{ pattern: string; term: string; group: string }>((tie) => ({
        group: fc.tuple(fc.constantFrom(...openers), tie("pattern")).map(([opener, body]) => `${opener}${body})`),
        term: fc
          .tuple(fc.oneof({ maxDepth: 2 }, fc.constantFrom(...atoms, ...classes, ..."aabb"), tie("group")), quantifier)
          .map(([atom, repeat]) => (/^(?:[$^]|\\b)$|^\(\?</i.test(atom) ? atom : atom + repeat)),
        pattern: fc
          .array(fc.array(tie("term"), { maxLength: 3 }), { minLength: 1, maxLength: 2 })
          .map((alternatives) => alternatives.map((terms) => terms.join("")).join("|")),
      })).pattern;
    const pattern = fc.oneof(patternWith(["(", "(?:", "(?=", "(?!"]), patternWith(["(", "(?<=", "(?<!"]));
    const text = fc.string({ unit: fc.constantFrom(..."aaabbc_-.1 \n\r\u00a0Azp{}[],"), maxLength: 5 });

    const agrees = fc.property(pattern, fc.array(text, { minLength: 10 }), (source, texts) => {
      for (const whole of [source, `^(?:${source})$`]) {
        expect(texts.filter(compileRegex(whole))).toEqual(texts.filter((one) => new RegExp(whole).test(one)));
      }
    });
    fc.assert(agrees, { seed: 8, numRuns: 1000 });
  });
});

describe("project globs", () => {
  it.each([
    ["/work/shop", ["/work/shop", "/work/shop/", "/work/x/../shop"], ["/work/shop/api", "/x/work/shop", "/work/shops"]],
    ["/work/*", ["/work/shop", "/work/.dot"], ["/work", "/work/a/b"]],
    ["/work/**", ["/work", "/work/a", "/work/a/b"], ["/workshop"]],
    ["**/shop", ["/shop", "/a/b/shop"], ["/a/workshop"]],
    ["shop", ["/a/shop"], ["/a/workshop", "/shop/a"]],
    ["*", ["/a", "/a/b"], []],
    ["/work/{shop,blog}-v[0-9]/", ["/work/blog-v2"], ["/work/wiki-v2", "/work/shop-vx"]],
    ["/work/a (1)+", ["/work/a (1)+"], ["/work/a 1"]],
    ["~/code/*", ["/home/dev/code/shop"], ["/home/other/code/shop"]],
    ["C:\\work\\*", ["C:\\work\\shop", "c:/work/shop"], ["D:\\work\\shop"]],
  ])("%s", (glob, selected, passedOver) => {
    const test = compileProjectGlob(glob);
    expect([...selected, ...passedOver].filter((root) => test(root, "/home/dev"))).toEqual(selected);
  });

  it("takes ~ for any directory while the home directory is unknown", () => {
    const test = compileProjectGlob("~/code/*");
    expect([test("/Users/dev/code/shop", undefined), test("/srv/shop", undefined)]).toEqual([true, false]);
  });

  it("finishes a glob that backtracking never would", () => {
    expect(compileProjectGlob(`/${"*a".repeat(30)}b`)(`/${"a".repeat(4000)}`, undefined)).toBe(false);
  });

  it("refuses an open brace", () => {
    expect(() => compileProjectGlob("/work/{a,b")).toThrow(/no }/);
  });
});
