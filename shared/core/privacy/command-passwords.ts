// Passwords of no known shape, which only their place in a command gives away. That is reason enough to mask one,
// but not to block a call, so rules do not look for these.
import type { Span } from "../../util/text.ts";

/** The text may be JSON, escaped any number of times, so backslashes may stand before a quote. */
const QUOTE = String.raw`\\{0,7}["']`;
const IN_QUOTES = String.raw`([^"'\\\n]{1,512})`;
const BARE = String.raw`([^\s"'\\;&|<>\x60]{1,512})`;
const VALUE = `(?:${QUOTE}${IN_QUOTES}|${BARE})`;

const USER = String.raw`[^\s"'\\:]{0,128}:`;
const LOGIN = ` (?:-[a-zA-Z]{0,6}u ?|-U ?|--(?:proxy-)?user[ =])(?:${QUOTE}${USER}${IN_QUOTES}|${USER}${VALUE})`;
const HEADER_NAME = String.raw`(?:[\w-]{0,40}(?:api[-_]?key|-(?:auth|access|subscription|functions)-key|token|secret|password)|(?:proxy-)?authorization|cookie)`;
const HEADER = new RegExp(
  ` (?:-H ?|--header[ =])${QUOTE}${HEADER_NAME}: {0,4}(?:(?:bearer|basic|token) )?${IN_QUOTES}`,
  "gi",
);
const PASSWORD = ` --(?:[a-z]{1,8}-)?password[ =]${VALUE}`;

/** Programs, and their options that take a password. The last group that matches is the password, and ends the match. */
const TAKE_PASSWORDS: [programs: string, options: RegExp][] = [
  ["curl", new RegExp(LOGIN, "g")],
  ["wget", new RegExp(PASSWORD, "g")],
  [
    "mysql mysqldump mysqladmin mysqlimport mariadb mariadb-dump",
    new RegExp(` -p(?!\\d+:\\d)${VALUE}|${PASSWORD}`, "g"),
  ],
  ["mongosh mongodump mongorestore", new RegExp(` -p ${VALUE}|${PASSWORD}`, "g")],
  ["redis-cli", new RegExp(` (?:-a|--pass) ${VALUE}`, "g")],
  ["sshpass", new RegExp(`^ -p ?${VALUE}`, "g")],
];
const OPTIONS = new Map(TAKE_PASSWORDS.flatMap(([names, options]) => names.split(" ").map((name) => [name, options])));

const PROGRAM = new RegExp(`(?:${[...OPTIONS.keys()].join("|")})(?= )`, "g");
/** A line break that no backslash continues, the start of another command, or the end of a JSON string. */
const COMMAND_END = /(?<!\\)(?:\n|\\n)| (?:&&|\|\|?) |", ?"/;
/** A variable, a blank to fill in, another option, or the end of a JSON string. */
const NO_PASSWORD = /^(?:\$[\w{(]|[<{`-]|\*+$|[,: \]}]+$)/;

/** The keys in commands' header options, and the passwords that well-known programs are given, in linear time. */
export function findCommandPasswords(text: string): Span[] {
  if (!/ --?[a-z]/i.test(text)) return [];
  const programs = [...text.matchAll(PROGRAM)];
  const given = programs.flatMap(({ 0: program, index }, at) => {
    const from = index + program.length;
    const [words = ""] = text.slice(from, programs[at + 1]?.index).split(COMMAND_END, 1);
    return passwordsIn(words, OPTIONS.get(program) as RegExp, from);
  });
  return given.concat(passwordsIn(text, HEADER, 0));
}

function passwordsIn(text: string, options: RegExp, offset: number): Span[] {
  const spans: Span[] = [];
  options.lastIndex = 0;
  for (let match = options.exec(text); match; match = options.exec(text)) {
    const password = match.findLast((group) => group !== undefined) as string;
    const end = offset + options.lastIndex;
    if (!NO_PASSWORD.test(password)) spans.push({ start: end - password.length, end });
  }
  return spans;
}
