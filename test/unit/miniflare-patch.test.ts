import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { expect, it } from "vitest";
import { patchMiniflare } from "../../client/serve/miniflare/patch.ts";
import { devDependencies } from "../../package.json";

const source = readFileSync(createRequire(import.meta.url).resolve("miniflare"), "utf8");

it("refuses another version of Miniflare", () => {
  expect(() => patchMiniflare("5.0.0", source)).toThrow(/Check it against 5\.0\.0/);
});

it("refuses a source that it would leave unpatched, or patch twice", () => {
  for (const changed of [source.replaceAll("#initPromise", "#started"), source + source]) {
    expect(() => patchMiniflare(devDependencies.miniflare, changed)).toThrow(/should hold this once/);
  }
});
