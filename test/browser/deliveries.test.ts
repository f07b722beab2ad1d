import type { Page } from "playwright-core";
import { expect } from "vitest";
import { backlog, deliveries, deliveryWith, feed, notify } from "../support/deliveries.ts";
import { deviceFor, hooksOn } from "../support/device.ts";
import type { TestTenant } from "../support/gateway.ts";
import { reply } from "../support/receiver.ts";
import { button, confirm, field, goTo, isCutOff, loseNextAnswer, row, shown, signIn } from "./support/console.ts";
import { test } from "./support/fixtures.ts";

const HOUR_MS = 3_600_000;

const backlogRow = (page: Page, name: string) =>
  page.getByRole("region", { name: "Backlog" }).getByRole("row").filter({ hasText: name });
const listed = (page: Page) => page.getByRole("region", { name: "Deliveries" }).locator("tbody tr");

/** A feed with one dead delivery, whose receiver works again. */
async function feedWithDead(tenant: TestTenant, fields = {}) {
  const audit = await feed(tenant, reply.status(400), { name: "audit", retryScheduleMs: [], ...fields });
  await notify(tenant, 1);
  const dead = await deliveryWith(tenant, `status=dead&hook=${audit.hook.id}`);
  audit.answer(undefined);
  return { ...audit, dead };
}

test("Recover reaches back however long, and does not call nothing a success", async ({ page, tenant }) => {
  const audit = await feedWithDead(tenant);
  await page.clock.setFixedTime(Date.now() + 72 * HOUR_MS);
  await signIn(page, tenant, "deliveries");
  const dialog = page.getByRole("dialog");
  await backlogRow(page, "audit").getByText("Failing").waitFor();

  await button(page, "Recover").click();
  await field(page, "Until").fill("2020-01-01T00:00");
  await button(dialog, "Recover").click();
  await shown(dialog, "Nothing was recovered. Left dead: 1 delivery outside the period");

  await field(page, "Until").fill("");
  await confirm(page, "Recover");
  await shown(page, "Recovered 1 delivery.");
  await expect.poll(audit.numbers).toEqual([1, 1]);
});

test("Resend delivers once when it is repeated after a lost answer", async ({ page, tenant, expectedStatuses }) => {
  expectedStatuses.push(504);
  const audit = await feedWithDead(tenant);
  await signIn(page, tenant, `deliveries/${audit.dead.id}`);
  await loseNextAnswer(page, "POST", "**/resend");

  await button(page, "Resend").click();
  await shown(page, "may or may not have been done");
  await deliveryWith(tenant, "status=succeeded");
  await button(page, "Resend").click();
  await shown(page, "It was already sent again.");
  expect(await deliveries(tenant)).toMatchObject([{ status: "succeeded", attemptCount: 2 }]);

  await button(page, "Resend").click();
  await expect.poll(audit.numbers).toEqual([1, 1, 1]);
});

test("Resend and Recover say that a pause holds a delivery back", async ({ page, tenant }) => {
  const audit = await feedWithDead(tenant);
  audit.answer(reply.status(400));
  await notify(tenant, 2, "other");
  await deliveryWith(tenant, "status=dead&session=other");
  await tenant.api.post(`/v1/hooks/${audit.hook.id}/pause`);
  await signIn(page, tenant, "deliveries");

  await button(page, "Resend").first().click();
  await shown(page, "Not sent yet. Nothing goes out until the hook is resumed.");
  await listed(page).getByText("Paused").waitFor();

  await button(page, "Recover").click();
  await button(page.getByRole("dialog"), "Recover").click();
  await shown(page, 'Recovered 1 delivery. Those of "audit" wait until the hook is resumed.');
  expect(audit.numbers()).toEqual([1, 2]);
});

test("Resend says that a receiver's rest or an earlier delivery holds it back", async ({ page, tenant }) => {
  const slow = { retryScheduleMs: [HOUR_MS] };
  const busy = await feed(tenant, reply.status(429, "", { "retry-after": "600" }), slow);
  const ordered = await feed(tenant, reply.status(400), { ...slow, ordered: true });
  await notify(tenant, 1);
  await expect.poll(async () => (await backlog(tenant)).hooks.map(({ isFailing }) => isFailing)).toEqual([true, true]);
  await notify(tenant, 2);
  await signIn(page, tenant);

  for (const [{ hook }, until] of [
    [busy, "the receiver's rest is over"],
    [ordered, "an earlier delivery of its session is through"],
  ] as const) {
    await page.goto(`deliveries/${(await deliveries(tenant, `hook=${hook.id}`))[0].id}`);
    await button(page, "Resend").click();
    await shown(page, `Not sent yet. Nothing goes out until ${until}.`);
  }
  expect([busy.numbers(), ordered.numbers()]).toEqual([[1], [1]]);
});

test("a deleted hook's deliveries are not queued again", async ({ page, tenant, expectedStatuses }) => {
  expectedStatuses.push(409);
  const audit = await feedWithDead(tenant);
  await tenant.api.delete(`/v1/hooks/${audit.hook.id}`);
  await signIn(page, tenant, "deliveries");

  await button(page, "Resend").click();
  await shown(page, 'The hook "audit" was deleted.');
  await button(page, "Recover").click();
  await button(page.getByRole("dialog"), "Recover").click();
  await shown(page, "Nothing was recovered. Left dead: 1 delivery");
  expect(await deliveries(tenant)).toMatchObject([{ status: "dead", attemptCount: 1 }]);
});

test("the backlog knows which hooks are off, deleted or renamed", async ({ page, tenant }) => {
  const [off, gone, renamed] = [
    await feed(tenant, reply.status(503), { name: "switched", retryScheduleMs: [100, 100, 100, 100, HOUR_MS] }),
    await feed(tenant, undefined, { name: "removed" }),
    await feed(tenant, undefined, { name: "old-name" }),
  ];
  await notify(tenant, 1);
  await Promise.all([off.received(), gone.received(), renamed.received()]);
  await tenant.api.patch(`/v1/hooks/${off.hook.id}`, { enabled: false });
  await tenant.api.delete(`/v1/hooks/${gone.hook.id}`);
  await tenant.api.patch(`/v1/hooks/${renamed.hook.id}`, { name: "new-name" });
  await signIn(page, tenant, "deliveries");

  await backlogRow(page, "switched").getByText("Off", { exact: true }).waitFor();
  expect(await backlogRow(page, "switched").innerText()).not.toMatch(/Failing|Next try|Retry/);
  await backlogRow(page, "removed").getByText("Deleted").waitFor();
  expect(await backlogRow(page, "removed").getByRole("button").count()).toBe(0);
  await expect.poll(() => row(page, "new-name").count()).toBe(2);
  expect(await row(page, "old-name").count()).toBe(0);
});

test("a command that exited with 3 is not called a success", async ({ page, onTestFinished }) => {
  const hooks = hooksOn("Notification", { command: "exit 3", async: true });
  const { tenant, device } = await deviceFor({ onTestFinished }, { hooks });
  await device.send("Notification");
  await signIn(page, tenant, "deliveries");

  await listed(page).getByText("Exited with 3").waitFor();
  await listed(page).getByRole("link").click();
  await shown(page, "Exit code");
  await shown(page, "Exited with 3");
  expect(await page.locator("main").innerText()).not.toContain("Succeeded");
  expect((await tenant.cli(["deliveries"])).stdout).toContain("Delivered (Exited with 3)");
});

test("a new feed can be paused before its first event, and its card says so", async ({ page, tenant }) => {
  const audit = await feed(tenant, undefined, { name: "audit" });
  await signIn(page, tenant, "deliveries");
  await button(page, "Pause audit").click();
  await button(page, "Resume audit").waitFor();

  await notify(tenant, 1);
  await listed(page).getByText("Paused").waitFor();
  await goTo(page, "Hooks");
  await page.getByRole("listitem", { name: "audit" }).getByText("Paused", { exact: true }).waitFor();
  expect(audit.numbers()).toEqual([]);
});

test("Retry now sends what waits, as often as it is pressed, and uses up no retry", async ({ page, tenant }) => {
  const audit = await feed(tenant, reply.status(400), { name: "audit", retryScheduleMs: [HOUR_MS] });
  await notify(tenant, 1);
  await signIn(page, tenant, "deliveries");
  await backlogRow(page, "audit").getByText("Failing").waitFor();

  await button(page, "Retry now audit").click();
  await shown(page, "Trying 1 delivery now.");
  await expect.poll(() => deliveries(tenant)).toMatchObject([{ status: "pending", attemptCount: 2 }]);

  audit.answer(undefined);
  await button(page, "Retry now audit").click();
  await listed(page).getByText("Delivered").waitFor();
  await backlogRow(page, "audit").getByText("Failing").waitFor({ state: "detached" });
  expect((await tenant.cli(["deliveries", "retry", "audit"])).stdout).toBe("No delivery is waiting.\n");
});

test("a row shows its sender, its session and its whole cause, and a session's start finds it", async ({
  page,
  tenant,
}) => {
  const name = `audit-${"for-the-whole-platform-team-".repeat(4)}end`;
  await feed(tenant, reply.status(302, "", { location: `https://example.com/${"moved/".repeat(20)}here` }), { name });
  const key = await tenant.key("ingest", "laptop");
  await notify(tenant, 1, "3f2a77c1-first", { key });
  await notify(tenant, 2, "9b00aa11-second", { key });
  await signIn(page, tenant, "deliveries");

  await page.getByLabel("Session id").fill("3f2a");
  await expect
    .poll(() => listed(page).allInnerTexts())
    .toEqual([expect.stringMatching(/moved\/here.*laptop\s+3f2a77c1/s)]);
  for (const text of [name, "moved/here"]) expect(await isCutOff(listed(page).getByText(text))).toBe(false);
});
