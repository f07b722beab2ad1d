import type { Page } from "playwright-core";
import { expect } from "vitest";
import { upTo } from "../support/deliveries.ts";
import { startServe, type TestTenant } from "../support/gateway.ts";
import { startReceiver } from "../support/receiver.ts";
import { button, goTo, openTab, row, shown, signIn } from "./support/console.ts";
import { test } from "./support/fixtures.ts";

const AT_ONCE = 10;

async function flood(tenant: TestTenant, total: number) {
  for (const batch of upTo(total / AT_ONCE)) {
    const prompts = upTo(AT_ONCE).map((index) => `#${batch * AT_ONCE + index}`);
    await Promise.all(prompts.map((prompt) => tenant.send("UserPromptSubmit", { prompt })));
  }
}

function excerpts(page: Page) {
  return page.locator(".summary code").allInnerTexts();
}

test("a long timeline is bounded, and pages back without a gap although a trace came late", async ({
  page,
  tenant,
}) => {
  const total = 330;
  let release = () => {};
  const slow = await startReceiver(() => new Promise<void>((resolve) => (release = resolve)));
  await tenant.hook({ handler: slow.handler });
  await signIn(page, tenant);
  await shown(page, "No events yet");

  const late = tenant.send("PreToolUse");
  await expect.poll(() => slow.requests).toHaveLength(1);
  await flood(tenant, total);
  for (const back of upTo(AT_ONCE)) await row(page, `#${total - 1 - back}`).waitFor();
  expect(await excerpts(page)).toHaveLength(300);

  const arrival = page.waitForResponse(async (response) => (await response.text()).includes('"PreToolUse"'));
  release();
  await Promise.all([late, arrival]);
  await page.waitForRequest(/traces\/live/);

  await button(page, "Show more").click();
  await expect.poll(async () => new Set(await excerpts(page)).size).toBe(total + 1);
});

test("a timeline that has fallen far behind skips to the newest events", async ({ page, tenant }) => {
  const total = 1100;
  let catchUp = () => {};
  const stall = new Promise<void>((resolve) => (catchUp = resolve));
  await page.route(/traces\/live/, (route) => stall.then(() => route.continue()), { times: 1 });
  await signIn(page, tenant);
  await shown(page, "No events yet");

  await flood(tenant, total);
  await tenant.trace(await tenant.send("UserPromptSubmit", { prompt: "the last" }));
  catchUp();

  await page.locator(".summary code").first().waitFor();
  expect((await excerpts(page)).join()).toContain("the last");
});

test("pausing holds the timeline still, and going live fills in what was missed", async ({ page, tenant }) => {
  await signIn(page, tenant);
  await shown(page, "No events yet");
  await button(page, "Live: pause").click();
  await tenant.trace(await tenant.send("UserPromptSubmit", { prompt: "meanwhile" }));
  expect(await excerpts(page)).toEqual([]);

  await button(page, "Paused: go live").click();
  await row(page, "meanwhile").waitFor();
});

test("a first test event keeps its answer on screen when it reaches the timeline", async ({ page, tenant }) => {
  await signIn(page, tenant);
  await shown(page, "No events yet");
  await button(page, "Send test event").last().click();
  await button(page, "Send").click();
  await page.locator(".summary code").waitFor();
  await shown(page.getByRole("dialog"), "See why");
});

test("the console carries on by itself after the gateway is killed", async ({ browser, onTestFinished }) => {
  const gateway = await startServe();
  onTestFinished(gateway.stop);
  const tenant = await gateway.tenant();
  const { page } = await openTab(browser, gateway.url);
  const other = await openTab(browser, gateway.url);
  await signIn(page, tenant);
  await signIn(other.page, tenant);
  await tenant.send("UserPromptSubmit", { prompt: "before" });
  await row(page, "before").waitFor();

  await gateway.kill();
  await goTo(other.page, "Hooks");
  await shown(other.page, "The gateway did not answer");
  await shown(page, "The gateway did not answer");

  await gateway.restart();
  await tenant.send("UserPromptSubmit", { prompt: "after" });
  await expect.poll(async () => (await excerpts(page)).map((text) => text.trim())).toEqual(["after", "before"]);
  await expect.poll(() => page.getByRole("alert").count()).toBe(0);
  await shown(other.page, "No hooks yet");
});

test("with the gateway frozen, nothing on the page claims to be current", async ({ browser, onTestFinished }) => {
  const gateway = await startServe();
  const signal = (name) => gateway.workerdPids.map((pid) => process.kill(pid, name));
  onTestFinished(async () => {
    signal("SIGCONT");
    await gateway.stop();
  });
  const { page } = await openTab(browser, gateway.url);
  await signIn(page, await gateway.tenant());
  await shown(page, /^Now$/);

  signal("SIGSTOP");
  await button(page, "Retrying: pause").waitFor();
  await shown(page.getByRole("alert"), /Out of date since .*did not answer in time/);
  await expect.poll(() => page.getByText("Now", { exact: true }).count(), { timeout: 20_000 }).toBe(0);

  signal("SIGCONT");
  await button(page, "Live: pause").waitFor();
  await page.getByRole("alert").waitFor({ state: "detached" });
  await shown(page, /^Now$/);
});

test("figures that can no longer be read are marked, while the timeline goes on", async ({
  page,
  tenant,
  expectedStatuses,
}) => {
  expectedStatuses.push(500);
  await signIn(page, tenant);
  await shown(page, /^Now$/);
  await page.route(/v1\/stats/, (route) => route.fulfill({ status: 500 }));

  await shown(page.locator(".metrics"), "Out of date");
  await shown(page.getByRole("alert"), "status 500");
  await button(page, "Live: pause").waitFor();
});

test("a paused list promises no new events", async ({ page, tenant }) => {
  await signIn(page, tenant);
  await button(page, "Live: pause").click();
  await shown(page, "The list is paused");
  await page.getByLabel("Search").fill("anything");
  await shown(page, "No events match");
  expect(await page.locator(".empty").innerText()).toMatch(/The list is paused/);
  expect(await page.locator(".empty").innerText()).not.toContain("will appear");
});
