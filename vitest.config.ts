import { cloudflareTest } from "@cloudflare/vitest-pool-workers";
import { defineConfig, type TestProjectInlineConfiguration } from "vitest/config";

const ENGINE_TESTS = "test/contract/engine.test.ts";

/** Loading the source anew for each file would take a fifth of the run. */
const SHARED_PROCESSES = { isolate: false, setupFiles: "test/support/after-each-file.ts" };

/** A project whose tests run against the built product. */
function built(name: string, testTimeout: number): TestProjectInlineConfiguration {
  return {
    test: {
      name,
      include: [`test/${name}/**/*.test.ts`],
      exclude: [ENGINE_TESTS, "**/node_modules/**"],
      globalSetup: "test/support/global-setup.ts",
      ...SHARED_PROCESSES,
      testTimeout,
      hookTimeout: 240_000,
      expect: { poll: { timeout: 60_000, interval: 50 } },
    },
  };
}

export default defineConfig({
  test: {
    // Most tests wait on other processes, so even a small machine gains from running a few files at once.
    maxWorkers: 6,
    projects: [
      {
        test: {
          name: "unit",
          include: ["test/unit/**/*.test.ts", ENGINE_TESTS],
          testTimeout: 180_000,
          ...SHARED_PROCESSES,
        },
      },
      {
        plugins: [
          cloudflareTest({
            miniflare: { compatibilityDate: "2026-04-01", compatibilityFlags: ["nodejs_compat"], cf: false },
          }),
        ],
        test: { name: "workerd", include: [ENGINE_TESTS], testTimeout: 180_000 },
      },
      built("contract", 180_000),
      built("gateway", 180_000),
      built("guides", 180_000),
      built("agents", 300_000),
      built("browser", 240_000),
      built("package", 600_000),
      built("faults", 900_000),
    ],
  },
});
