import { expect } from "vitest";
import { startReceiver } from "../support/receiver.ts";
import { button, confirm, field, hooksOf, signIn } from "./support/console.ts";
import { test } from "./support/fixtures.ts";

test("the form makes a feed on every event, moves it to a list, and turns it into a guard", async ({
  page,
  tenant,
}) => {
  await signIn(page, tenant, "hooks");
  await button(page, "Add hook").first().click();
  await field(page, "Name").fill("siem");
  await field(page, "Event").selectOption("*");
  await field(page, "URL").fill((await startReceiver()).url);
  await field(page, "Format").selectOption("otlp");
  for (const label of ["Blocked", "Mask credentials", "Send in batches"]) await field(page, label).check();
  await field(page, "Longest wait (ms)").fill("30000");
  await confirm(page, "Save");
  const fields = { format: "otlp", verdicts: ["block"], maskSecrets: true, batch: { maxWaitMs: 30_000 } };
  expect(await hooksOf(tenant)).toMatchObject([{ event: "*", mode: "non-blocking", ...fields }]);
  await page.getByRole("region", { name: "Several events" }).getByRole("listitem", { name: "siem" }).waitFor();

  await button(page, "Edit siem").click();
  await field(page, "Event").selectOption("PostToolUse");
  await field(page, "Also on").fill("Stop, SessionEnd");
  await confirm(page, "Save");
  expect(await hooksOf(tenant)).toMatchObject([{ event: ["PostToolUse", "Stop", "SessionEnd"], ...fields }]);

  await button(page, "Edit siem").click();
  await page.getByRole("radio", { name: "Blocking", exact: true }).check();
  await confirm(page, "Save");
  const [guard] = await hooksOf(tenant);
  expect([guard.event, guard.mode, guard.format, guard.batch]).toEqual([
    "PostToolUse",
    "blocking",
    undefined,
    undefined,
  ]);
});
