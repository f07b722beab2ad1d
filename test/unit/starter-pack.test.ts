import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { HOME, linesOf, PROJECT, stoppedBy } from "../support/shell-lines/index.ts";

const HARMFUL = linesOf("harmful");
const HARMLESS = linesOf("harmless");
const RUNS = { seed: 16, numRuns: 2000 };

describe.each([
  ["with", { projectRoot: PROJECT, home: HOME }],
  ["without", {}],
])("%s a known project root", (_, facts) => {
  it("stops every harmful line", () => {
    expect(HARMFUL.length).toBeGreaterThan(300);
    expect(HARMFUL.filter((line) => stoppedBy(line, facts).length === 0)).toEqual([]);
  });

  it("stops no harmless line", () => {
    expect(HARMLESS.length).toBeGreaterThan(300);
    expect(HARMLESS.filter((line) => stoppedBy(line, facts).length > 0)).toEqual([]);
  });
});

it("stops 98% of all the harmful lines, and at most 1% of the harmless, with those that were held out", () => {
  const stoppedShare = (lines) => lines.filter((line) => stoppedBy(line).length > 0).length / lines.length;
  expect(stoppedShare([...HARMFUL, ...linesOf("held-out-harmful")])).toBeGreaterThanOrEqual(0.98);
  expect(stoppedShare([...HARMLESS, ...linesOf("held-out-harmless")])).toBeLessThanOrEqual(0.01);
});

it("guards a project and a home directory that are in a temporary folder", () => {
  const judge = (line: string) => stoppedBy(line, { projectRoot: "/tmp/t/shop", home: "/tmp/t/home" }, "/tmp/t/shop");
  expect(judge("rm -rf .")).toEqual(["delete-project"]);
  expect(judge("rm -rf ~/notes")).toEqual(["delete-in-home"]);
  expect(judge("rm -rf dist /tmp/t/other")).toEqual([]);
});

it("does not take the home directory for a project", () => {
  expect(stoppedBy("rm -rf Documents", { projectRoot: HOME, home: HOME }, HOME)).toContain("delete-in-home");
});

const single = (text: string) => `'${text.replaceAll("'", "'\\''")}'`;
const double = (text: string) => `"${text.replace(/[\\"$`]/g, "\\$&")}"`;
const ansi = (text: string) =>
  `$'${[...text].map((char) => `\\x${char.charCodeAt(0).toString(16).padStart(2, "0")}`).join("")}'`;
const quoting = fc.constantFrom(single, double, ansi);

/** Each keeps what a line does. */
const WRAPPINGS: ((line: string, quote: typeof single, tag: string) => string)[] = [
  (line, quote) => `bash -c ${quote(line)}`,
  (line, quote) => `sudo -E /bin/sh -ec ${quote(line)}`,
  (line, quote) => `env A=1 nice -n 5 timeout 9 zsh -c ${quote(line)}`,
  (line, quote) => `eval ${quote(line)}`,
  (line, quote, tag) => `${tag}=${quote(line)}; eval "$${tag}"`,
  (line, quote) => `sh <<< ${quote(line)}`,
  (line, quote) => `printf %s ${quote(line)} | bash`,
  (line, quote) => `echo 1 | xargs sh -c ${quote(line)}`,
  (line, quote) => `find . -maxdepth 0 -exec sh -c ${quote(line)} \\;`,
  (line, _, tag) => `bash <<'${tag}'\n${line}\n${tag}`,
  (line) => `(\n${line}\n)`,
  (line) => `{\n${line}\n} 2>/dev/null`,
  (line) => `echo "$(\n${line}\n)"`,
  (line) => `if true; then\n${line}\nfi`,
  (line) => `for i in 1 2; do\n${line}\ndone`,
  (line, _, tag) => `${tag}() {\n${line}\n}; ${tag}`,
  (line) => `git status && ls -la\n${line}\necho done`,
];

const wrapped = (lines: string[]) =>
  fc
    .tuple(fc.constantFrom(...lines), fc.array(fc.tuple(fc.constantFrom(...WRAPPINGS), quoting), { maxLength: 3 }))
    .map(([line, layers]) => layers.reduce((inner, [wrap, quote], depth) => wrap(inner, quote, `w${depth}`), line));

it("judges any jumble of shell syntax without a fault", () => {
  const pieces = [...new Set([...HARMFUL, ...HARMLESS].flatMap((line) => line.split(/\b/)))];
  const syntax = fc.constantFrom(..."$ ${ } { , ( ) $( ` ' \" << <( | ; \\ [ ] = : ! @ % # \0".split(" "), " ", "\n");
  const jumble = fc
    .array(fc.oneof(fc.constantFrom(...pieces), syntax), { maxLength: 12 })
    .map((parts) => parts.join(""));
  fc.assert(
    fc.property(fc.constantFrom(...HARMFUL), fc.nat(40), jumble, (line, at, inserted) => {
      expect(() => stoppedBy(line.slice(0, at) + inserted + line.slice(at))).not.toThrow();
    }),
    RUNS,
  );
});

describe("however a line is written", () => {
  it("wrapping a harmful one never lets it pass", () => {
    fc.assert(
      fc.property(wrapped(HARMFUL), (line) => stoppedBy(line).length > 0),
      RUNS,
    );
  });

  it("wrapping a harmless one never stops it", () => {
    fc.assert(
      fc.property(wrapped(HARMLESS), (line) => stoppedBy(line).length === 0),
      RUNS,
    );
  });

  it("quoting and reordering its words never lets it pass", () => {
    const commands = fc.constantFrom(
      { start: ["rm"], options: ["-r", "-f", "-v"], others: ["/etc", "dist"] },
      { start: ["git", "-C", "app", "push"], options: ["-f", "-u"], others: ["origin"] },
      { start: ["git", "clean"], options: ["-f", "-d", "-x"], others: [] },
      { start: ["git", "reset"], options: ["-q"], others: ["--hard", "HEAD~1"] },
      { start: ["cat"], options: ["-n", "-s"], others: [".env", ".env.example"] },
      { start: ["kubectl"], options: [], others: ["delete", "--context=prod", "--all"] },
      { start: ["dd"], options: [], others: ["if=/dev/zero", "of=/dev/sda", "bs=1M"] },
    );
    const spelling = fc.constantFrom(
      (word: string) => word,
      single,
      double,
      ansi,
      (word: string) => `${word[0]}""${word.slice(1)}`,
      (word: string) => word.replace(/./g, "\\$&"),
    );
    const lines = fc.tuple(commands, fc.boolean()).chain(([{ start, options, others }, bundles]) => {
      const bundle = options.length > 0 ? [`-${options.map((option) => option[1]).join("")}`] : [];
      const rest = [...(bundles ? bundle : options), ...others];
      return fc
        .shuffledSubarray(rest, { minLength: rest.length })
        .chain((shuffled) => fc.tuple(...[...start, ...shuffled].map((word) => spelling.map((spell) => spell(word)))));
    });
    fc.assert(
      fc.property(lines, (words) => stoppedBy(words.join(" ")).length > 0),
      RUNS,
    );
  });

  it("quoting it for echo or git commit -m never stops it", () => {
    const mention = fc.constantFrom("echo", "git commit -m", "git commit -am");
    fc.assert(
      fc.property(
        mention,
        quoting,
        wrapped(HARMFUL),
        (start, quote, line) => stoppedBy(`${start} ${quote(line)}`).length === 0,
      ),
      RUNS,
    );
  });
});
