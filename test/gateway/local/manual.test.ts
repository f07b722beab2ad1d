import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, it } from "vitest";
import { createProgram } from "../../../client/cli/program.ts";
import { ROOT } from "../../../scripts/wrangler-config.ts";
import { sharedGateway } from "../../support/gateway.ts";
import { agentsPage } from "../../support/reference/agents.ts";
import { apiPage } from "../../support/reference/api.ts";
import { cliPage } from "../../support/reference/cli.ts";
import { eventsPage } from "../../support/reference/events.ts";
import { fieldsPage } from "../../support/reference/fields.ts";
import { settingsPage } from "../../support/reference/settings.ts";
import { starterPackPage } from "../../support/reference/starter-pack.ts";

const GENERATORS = {
  "docs/reference/agents.md": agentsPage,
  "docs/reference/api.md": apiPage,
  "docs/reference/cli.md": cliPage,
  "docs/reference/events.md": eventsPage,
  "docs/reference/fields.md": fieldsPage,
  "docs/reference/settings.md": settingsPage,
  "docs/reference/starter-pack.md": starterPackPage,
};

const PAGES = [
  "README.md",
  ...readdirSync(join(ROOT, "docs"), { recursive: true }).map((name) => `docs/${name}`),
].filter((name) => name.endsWith(".md"));

const read = (page) => readFileSync(join(ROOT, page), "utf8");

/** Each link to something in the repository, with its path from the root. */
const linksOf = (page) =>
  Array.from(read(page).matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)/g), ([link, file, anchor]) => ({
    link,
    path: file ? join(dirname(page), file) : page,
    anchor,
  }));

const anchorsOf = (page) =>
  Array.from(read(page).matchAll(/^#+ (.*)/gm), ([, title]) =>
    title
      .toLowerCase()
      .replace(/[^\w -]/g, "")
      .replaceAll(" ", "-"),
  );

/** A page's shell blocks and code spans, with wrapped lines joined. */
const codeIn = (page) =>
  Array.from(read(page).matchAll(/^```(.*?)\n(.*?)^```$|`([^`]+)`/gms), ([, language, block, span]) =>
    language?.startsWith("sh") ? block.replaceAll("\\\n", "") : (span ?? "").replaceAll("\n", " "),
  );

function isCommandOf(command, words) {
  const child = command.commands.find((one) => one.name() === words[0]);
  if (child) return isCommandOf(child, words.slice(1));
  if (command.commands.length > 0 && /^[a-z]/.test(words[0] ?? "")) return false;

  const list = command.commands.find((one) => one.name() === "list");
  const known = ["--help", ...[command, command.parent, list].flatMap((one) => one?.options.map(({ long }) => long))];
  return words.every((word) => !word.startsWith("--") || known.includes(word.split("=")[0]));
}

it.each(Object.entries(GENERATORS))("%s says what the source says", async (page, generate) => {
  await expect(await generate(await sharedGateway().tenant())).toMatchFileSnapshot(join(ROOT, page));
});

it("has at most 20,000 words, apart from the generated pages", () => {
  const words = PAGES.filter((page) => !(page in GENERATORS)).flatMap((page) => read(page).match(/\S+/g));
  expect(words.length).toBeLessThanOrEqual(20_000);
});

it("lists every page in the README", () => {
  const listed = ["README.md", ...linksOf("README.md").map(({ path }) => path)];
  expect(PAGES.filter((page) => !listed.includes(page))).toEqual([]);
});

it("has no link to a page or heading that does not exist", () => {
  const broken = [...PAGES, "CHANGELOG.md"].flatMap((page) =>
    linksOf(page)
      .filter(({ path, anchor }) => !existsSync(join(ROOT, path)) || (anchor && !anchorsOf(path).includes(anchor)))
      .map(({ link }) => `${page} ${link}`),
  );
  expect(broken).toEqual([]);
});

it("names no command or option that does not exist", () => {
  const program = createProgram();
  const unknown = PAGES.flatMap((page) =>
    codeIn(page)
      .flatMap((text) =>
        Array.from(text.matchAll(/(?:^|[ /])hookyard ([a-z].*?)(?: -- | [|&>#]|$)/gm), ([, line]) => line),
      )
      .filter((line) => !isCommandOf(program, line.replace(/"[^"]*"|'[^']*'/g, "TEXT").split(/\s+/)))
      .map((line) => `${page}: hookyard ${line}`),
  );
  expect(unknown).toEqual([]);
});

it("names no route or source file that does not exist", () => {
  const routes = read("docs/reference/api.md").replace(/\{\w+\}/g, "{}");
  const exists = (text) => {
    const [route] = /^(GET|PUT|POST|PATCH|DELETE) \/v1\/[^?\s]+/.exec(text) ?? [];
    if (route) return route.includes("/v1/events/") || routes.includes(`\`${route.replace(/\{\w+\}/g, "{}")}\``);
    return !/^(client|examples|shared|test|workers)\/[\w./-]+$/.test(text) || existsSync(join(ROOT, text));
  };
  const unknown = PAGES.flatMap((page) => codeIn(page).flatMap((text) => (exists(text) ? [] : `${page}: ${text}`)));
  expect(unknown).toEqual([]);
});
