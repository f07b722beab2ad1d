import { expect } from "vitest";
import { deliveryWith, feed, notify } from "../support/deliveries.ts";
import { bash } from "../support/payloads.ts";
import { type Received, reply, startReceiver } from "../support/receiver.ts";
import { button, confirm, field, goTo, row, shown, signIn } from "./support/console.ts";
import { test } from "./support/fixtures.ts";
import { permission } from "./support/sample-tenant.ts";

test("a hook made in the form blocks an event, and the block appears live", async ({ page, tenant }) => {
  const policy = await startReceiver(permission("deny", "Force pushes need a review."));
  await signIn(page, tenant, "hooks");

  await button(page, "Add hook").first().click();
  await field(page, "Name").fill("no-force-push");
  await field(page, "Tool name pattern").fill("Bash");
  await field(page, "URL").fill(policy.url);
  await button(page, "Generate").click();
  await button(page, "Add header").click();
  await field(page, "Header 1 name").fill("X-Team");
  await field(page, "Header 1 value").fill("platform");
  await confirm(page, "Save");

  await goTo(page, "Activity");
  await shown(page, "No events yet");
  await tenant.send("PreToolUse", bash("git push --force"));
  await row(page, "git push --force").getByText("Blocked").waitFor();
  expect(policy.requests[0]?.headers).toMatchObject({
    "x-team": "platform",
    "webhook-signature": expect.stringMatching(/^v1,/),
  });

  await row(page, "git push --force").getByRole("link").click();
  expect(await page.locator("summary").innerText()).toMatch(/no-force-push.*Blocked.*Force pushes need a review/s);
});

test("reordering two hooks, by dragging or by keys, changes the verdict", async ({ page, tenant }) => {
  const guard = await startReceiver(({ json }: Received) => ({
    decision: json.args.to === "all" ? "block" : "continue",
  }));
  const narrow = await startReceiver({ decision: "continue", args_override: { to: "support" } });
  await tenant.hook({ name: "guard", event: "pre_tool_call", handler: guard.handler });
  await tenant.hook({ name: "narrow", event: "pre_tool_call", handler: narrow.handler });
  const decision = async () =>
    (await tenant.send("pre_tool_call", { tool: "mail", args: { to: "all" } })).json.decision;
  const cards = () => page.getByRole("heading", { level: 3 }).allInnerTexts();

  await signIn(page, tenant, "hooks");
  expect(await decision()).toBe("block");

  await page.getByRole("heading", { name: "narrow" }).dragTo(page.getByRole("heading", { name: "guard" }));
  await expect.poll(decision).toBe("continue");
  expect(await cards()).toEqual(["narrow", "guard"]);

  await button(page, "Move narrow").press("ArrowDown");
  await expect.poll(decision).toBe("block");
  expect(await cards()).toEqual(["guard", "narrow"]);
  expect(await page.locator(":focus").getAttribute("aria-label")).toBe("Move narrow");

  await goTo(page, "Activity");
  await row(page, "No opinion").first().waitFor();
  await expect.poll(() => row(page, "pre_tool_call").first().innerText()).toContain("Blocked");
});

test("dead deliveries can be sent again, one or all", async ({ page, tenant }) => {
  const audit = await feed(tenant, reply.status(500, "The disk is full"), { retryScheduleMs: [] });
  await notify(tenant, 1, "first");
  await notify(tenant, 2, "second");
  const dead = await deliveryWith(tenant, "status=dead&sessionId=first");
  await deliveryWith(tenant, "status=dead&sessionId=second");
  audit.answer(undefined);

  await signIn(page, tenant, `deliveries/${dead.id}`);
  await shown(page, "The disk is full");
  await button(page, "Resend").click();
  await page.getByRole("region", { name: "Attempts" }).getByText("Delivered").waitFor();
  expect(audit.requests.slice(2).map(({ headers }) => headers["webhook-id"])).toEqual([dead.id]);

  await goTo(page, "Deliveries");
  await button(page, "Recover").click();
  await confirm(page, "Recover");
  await shown(page, "Recovered 1 delivery.");
  await expect.poll(() => audit.numbers().slice(2)).toEqual([1, 2]);
});

test("a switch saves itself, and rolling back undoes it", async ({ page, tenant }) => {
  await tenant.hook({ name: "guard", handler: (await startReceiver(permission("deny"))).handler });
  const verdict = async () => (await tenant.send("PreToolUse")).json?.hookSpecificOutput.permissionDecision;

  await signIn(page, tenant, "hooks");
  await page.getByRole("switch", { name: "Run guard" }).click();
  await expect.poll(verdict).toBeUndefined();

  await goTo(page, "Roll-out");
  await goTo(page, "Versions");
  await page.getByRole("link", { name: 'Change the hook "guard"' }).click();
  expect(await page.locator("ins").innerText()).toBe("enabled: false");
  await confirm(page, "Close");

  await button(page, "Roll back to version 2").click();
  expect(await page.locator("del").innerText()).toBe("enabled: false");
  await confirm(page, "Roll back");
  expect(await verdict()).toBe("deny");
});

test("a shadow hook shows what it would have blocked, and can be enforced", async ({ page, tenant }) => {
  const { handler } = await startReceiver(permission("deny", "Too broad."));
  await tenant.hook({ name: "careful", mode: "shadow", handler });
  const sent = await tenant.send("PreToolUse", bash("rm -r build"));
  await tenant.trace(sent, ({ hooks }) => hooks[0]?.decision === "block");
  expect(sent.text).toBe("");

  await signIn(page, tenant, "rollout");
  await row(page, "rm -r build").getByText("Too broad.").waitFor();
  await button(page, "Enforce careful").click();
  await confirm(page, "Enforce");
  expect((await tenant.send("PreToolUse")).text).toContain("deny");
});
