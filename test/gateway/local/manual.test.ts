import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, it } from "vitest";
import { ROOT } from "../../../scripts/wrangler-config.ts";
import { sharedGateway } from "../../support/gateway.ts";
import { apiPage } from "../../support/reference/api.ts";
import { cliPage } from "../../support/reference/cli.ts";
import { eventsPage } from "../../support/reference/events.ts";
import { fieldsPage } from "../../support/reference/fields.ts";
import { settingsPage } from "../../support/reference/settings.ts";
import { starterPackPage } from "../../support/reference/starter-pack.ts";

const GENERATORS = {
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

it.each(Object.entries(GENERATORS))("%s says what the source says", async (page, generate) => {
  await expect(await generate(await sharedGateway().tenant())).toMatchFileSnapshot(join(ROOT, page));
});

it("has no link to a page or heading that does not exist", () => {
  const broken = [...PAGES, "CHANGELOG.md"].flatMap((page) =>
    linksOf(page)
      .filter(({ path, anchor }) => !existsSync(join(ROOT, path)) || (anchor && !anchorsOf(path).includes(anchor)))
      .map(({ link }) => `${page} ${link}`),
  );
  expect(broken).toEqual([]);
});
