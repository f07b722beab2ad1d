import type { Page } from "playwright-core";
import { expect } from "vitest";
import { deviceFor, hooksOn, startDevice } from "../support/device.ts";
import { distantDevice } from "../support/link.ts";
import { bash } from "../support/payloads.ts";
import { reply, startReceiver } from "../support/receiver.ts";
import { button, confirm, goTo, row, shown, signIn } from "./support/console.ts";
import { test } from "./support/fixtures.ts";
import { permission } from "./support/sample-tenant.ts";

const card = (page: Page, name: string) => page.getByRole("listitem", { name });

test("the Hooks list follows others' changes, and a hook's health is the same wherever it is listed", async ({
  page,
  tenant,
}) => {
  await signIn(page, tenant, "hooks");
  const policy = await startReceiver(reply.status(500));
  await tenant.hook({ name: "guard", handler: policy.handler });
  await tenant.trace(await tenant.send("PreToolUse"));

  await card(page, "guard").getByText("Failing").waitFor();
  await card(page, "guard").getByRole("link", { name: "See why" }).click();
  await shown(page, "The endpoint answered 500");
  await page.goto("activity/hooks");
  await row(page, "guard").getByText("Failing").waitFor();
  await page.goto("rollout/explain");
  await button(page, "Explain").click();
  await shown(page, "Failing");
  await page.getByLabel("Event", { exact: true }).selectOption("Stop");
  await page.getByText(/hooks? would run/).waitFor({ state: "detached" });
  for (const command of ["hooks", "stats"]) expect((await tenant.cli([command])).stdout).toMatch(/guard .* Failing/);

  await goTo(page, "Hooks");
  await card(page, "guard").getByText("Failing").waitFor();
  policy.answer(undefined);
  await tenant.send("PreToolUse");
  await card(page, "guard").getByText("Failing").waitFor({ state: "detached" });
});

test("a hook says on how many devices it awaits approval", async ({ page, onTestFinished }) => {
  const { tenant, device } = await deviceFor({ onTestFinished }, { name: "alpha" });
  const other = await startDevice(tenant, { name: "beta" });
  onTestFinished(() => other.stop());
  const { id } = await tenant.hook({ name: "lint", handler: { type: "command", command: "exit 0" } });
  await tenant.hook({ name: "pinned", device: "beta", handler: { type: "command", command: "exit 1" } });
  await signIn(page, tenant, "hooks");
  await shown(card(page, "lint"), "awaits approval on alpha and 1 other device, so it does not run there");
  await shown(card(page, "pinned"), "awaits approval on beta, so");

  await Promise.all([device.trustAll(), other.trustAll()]);
  await expect.poll(() => page.getByText("Unapproved").count(), { timeout: 30_000 }).toBe(0);

  await tenant.api.patch(`/v1/hooks/${id}`, { handler: { command: "exit 2" } });
  await shown(card(page, "lint"), "1 other device, so an earlier version runs there");
});

test("Enforce does not promise blocks from a hook that is off", async ({ page, tenant }) => {
  const { handler } = await startReceiver(permission("deny"));
  await tenant.hook({ name: "careful", mode: "shadow", enabled: false, handler });
  await signIn(page, tenant, "rollout");

  await button(page, "Enforce careful").click();
  expect(await page.getByRole("dialog").innerText()).toMatch(/blocks nothing until it is switched on/);
  await confirm(page, "Enforce");
  await shown(page, "careful is now a blocking hook. It does not run.");
});

test("Enforce names what keeps a hook from working", async ({ page, tenant }) => {
  await tenant.hook({ name: "judge", mode: "shadow", handler: { type: "prompt", prompt: "Safe?" } });
  await signIn(page, tenant, "rollout");

  await button(page, "Enforce judge").click();
  await shown(page.getByRole("dialog"), /model/);
});

test("a shadow report counts only the failures in shadow", async ({ page, tenant }) => {
  const { id } = await tenant.hook({ name: "flaky", handler: (await startReceiver(reply.status(500))).handler });
  const fail = async () => tenant.trace(await tenant.send("PreToolUse"), ({ hooks }) => hooks[0].outcome === "failed");
  await Promise.all([fail(), fail()]);
  await tenant.api.patch(`/v1/hooks/${id}`, { mode: "shadow" });
  await fail();

  await signIn(page, tenant, "rollout");
  expect(await page.locator("dl").innerText()).toMatch(/Runs in shadow\s+1\s.*Failures in shadow\s+1\s/s);
});

test("an offline device warns of its guards at once, and a released one was last seen", async ({
  page,
  onTestFinished,
}) => {
  const hooks = hooksOn("PreToolUse", { command: "exit 0", onFailure: "block" });
  const { tenant, device } = await deviceFor({ onTestFinished }, { hooks });
  await device.stop("SIGKILL");
  await signIn(page, tenant, "devices/laptop");

  await shown(page, /These fail closed, and block until it returns or is released: ".*exit/);
  expect((await device.status()).lease?.lapsed).toBe(false);

  await button(page, "Release laptop").click();
  await confirm(page, "Release");
  await expect.poll(() => page.locator("dl").innerText()).toMatch(/Lease\s+None\s+Last seen\s+(now|\d+ sec\. ago)/);
  expect(await page.getByText("fail closed").count()).toBe(0);
});

test("a device that judges is not said to fail when it is offline, and its traces say who judged", async ({
  page,
  onTestFinished,
}) => {
  const hooks = hooksOn("Stop", { command: "exit 0", onFailure: "block" });
  const { tenant, line, device } = await distantDevice({ onTestFinished }, { hooks });
  await tenant.hook({ handler: { type: "rule", runs: ["rm"], reason: "Not here." } });
  await device.owner.start();
  await device.owner.stop("SIGKILL");
  await signIn(page, tenant, "devices/laptop");
  await shown(page, /installed device is connected, but its "hookyard device" is not.*fail closed.*exit/);
  await shown(page, "Version 2");

  line.cut();
  await shown(page, "If it is running, it keeps its last policy");
  expect(await page.locator("main").innerText()).not.toContain("every hook that needs it fails");
  const sent = await device.send("PreToolUse", bash("rm x"));
  expect(sent.text).toContain("Not here.");

  line.restore();
  for (const [event, judge] of [
    [sent, "The sender's device"],
    [await tenant.send("PreToolUse"), "The gateway"],
  ] as const) {
    await page.goto(`activity/${(await tenant.trace(event)).id}`);
    await shown(page.locator("dl"), judge);
  }

  device.save({ paused: true });
  await device.request("POST", "/v1/pause");
  await goTo(page, "Devices");
  await shown(page, "Its owner has paused it");
  await row(page, "laptop").getByText("Paused", { exact: true }).waitFor();
});
