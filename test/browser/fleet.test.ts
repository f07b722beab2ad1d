import { expect } from "vitest";
import { simulatedMachine } from "../support/alerts.ts";
import { bash } from "../support/payloads.ts";
import { button, confirm, field, row, shown, signIn } from "./support/console.ts";
import { test } from "./support/fixtures.ts";

test("coverage is counted and filtered, follows a machine, and leads to its removal", async ({
  page,
  tenant,
  expectedStatuses,
}) => {
  // The page of a machine may read it once more as it is removed.
  expectedStatuses.push(404);
  const agents = [{ name: "codex", version: "1.2.3", connected: true }];
  const { say } = await simulatedMachine(tenant, "ops@desk:1", { agents });
  await simulatedMachine(tenant, "runner", { faults: ["<b>Broken</b>."] });
  await signIn(page, tenant, "devices");
  expect(await row(page, "ops@desk:1").innerText()).toMatch(/Covered.*codex 1\.2\.3\s+1\s+None/s);

  await button(page, "Failing 1").click();
  await row(page, "ops@desk:1").waitFor({ state: "detached" });
  await shown(row(page, "runner"), "<b>Broken</b>.");
  await button(page, "Failing 1").click();

  say({ agents, paused: true });
  await button(page, "Paused 1").waitFor();
  await page.getByRole("link", { name: "ops@desk:1" }).click();
  await button(page, "Remove ops@desk:1").click();
  await confirm(page, "Remove");
  await button(page, "Paused 0").waitFor();
  expect((await tenant.api.list("/v1/devices")).map(({ name }) => name)).toEqual(["runner"]);
});

test("an alert rule is added, raises an alert, and is edited and deleted", async ({
  page,
  tenant,
  expectedStatuses,
}) => {
  expectedStatuses.push(422);
  await tenant.hook({ name: "no-rm", handler: { type: "rule", runs: ["rm"] } });
  await signIn(page, tenant, "alerts");
  await shown(page, "Nobody is told of an alert");

  await button(page, "Add rule").click();
  await field(page, "Name").fill("failing-guard");
  await button(page, "Save").click();
  await shown(page, "There is a rule failing-guard already");
  await field(page, "Name").fill("burst");
  await field(page, "Hook").selectOption("no-rm");
  await page.getByRole("dialog").getByText("Blocks", { exact: true }).click();
  await field(page, "Threshold").fill("1");
  await field(page, "Minutes").fill("90");
  await button(page, "Save").click();
  await shown(page, "Expected at most 60");
  await field(page, "Minutes").fill("5");
  await confirm(page, "Save");

  await tenant.send("PreToolUse", bash("rm x"));
  await shown(page.getByRole("region", { name: "Open alerts" }), '"no-rm" has blocked once within 5 minutes');
  await button(page, "Edit burst").click();
  await field(page, "Threshold").fill("2");
  await confirm(page, "Save");
  await shown(page, "No alert is open");

  await button(page, "Delete burst").click();
  await confirm(page, "Delete");
  expect(await tenant.api.list("/v1/alert-rules")).toMatchObject([{ name: "failing-guard" }]);
});
