import { spawnSync } from "node:child_process";
import { createRequire } from "node:module";
import { serializeConfig } from "miniflare";
import { expect, it } from "vitest";
import { withV8Flag } from "../../client/serve/v8-flag.ts";

const workerd = createRequire(import.meta.url)("workerd").default;

// The larger configuration has several segments.
it.each([0, 100_000])("gets a flag to workerd beside %d characters of script", (chars) => {
  const worker = { compatibilityDate: "2026-04-01", serviceWorkerScript: " ".repeat(chars) };
  const input = withV8Flag(serializeConfig({ services: [{ name: "main", worker }] }), "--no-such-flag");

  const { stderr } = spawnSync(workerd, ["serve", "--binary", "-"], { input, encoding: "utf8", timeout: 50_000 });
  expect(stderr).toMatch(/unrecognized V8 flag.*--no-such-flag/);
});
