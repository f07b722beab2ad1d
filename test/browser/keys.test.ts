import { expect } from "vitest";
import { sharedGateway } from "../support/gateway.ts";
import { button, confirm, field, row, settled, shown, signIn } from "./support/console.ts";
import { test } from "./support/fixtures.ts";
import { sampleTenant } from "./support/sample-tenant.ts";

test("a viewer reads every page with no refusal, and is offered no change", async ({ page, onTestFinished }) => {
  const { tenant, device, blocked, dead } = await sampleTenant(sharedGateway());
  onTestFinished(() => device.stop());
  await page.goto("");
  await page.getByLabel("Admin key").fill(await tenant.key("viewer"));
  await button(page, "Sign in").click();
  await shown(page, "Viewer of");

  const pages = {
    activity: "git push --force origin main",
    [`activity/${blocked.id}`]: "Force pushes to main need a review.",
    rollout: "install.sh",
    "rollout/versions": "In force",
    deliveries: "Backlog",
    [`deliveries/${dead.id}`]: "The endpoint answered",
    "devices/build-laptop": "format-on-save",
    alerts: "failing-guard",
    settings: "There is no such page",
    hooks: "recipient-allow-list",
  };
  for (const [path, text] of Object.entries(pages)) {
    await page.goto(path);
    await settled(page);
    await Promise.all([shown(page, text), shown(page, "Viewer of")]);
    const names = await page
      .locator("main button")
      .evaluateAll((buttons) => buttons.map((each) => each.ariaLabel ?? each.textContent));
    const offers = names.filter((name) => !/^(Copy|Read|Show|Live:) /.test(name));
    expect.soft([path, offers]).toEqual([path, []]);
  }

  await button(page, "Read no-force-push").click();
  expect(await page.getByRole("dialog").innerText()).toMatch(/"timeoutMs": 5000/);
  expect(await page.getByRole("dialog").innerText()).not.toContain("whsec_");
});

test("a key can be given an end, and what a revoked key made can be revoked", async ({ page, tenant }) => {
  const leaked = await tenant.api.post("/v1/keys", { scope: "admin" });
  await tenant.request("POST", "/v1/keys", { scope: "ingest", name: "left behind" }, leaked);
  await tenant.api.delete(`/v1/keys/${leaked.id}`);
  await signIn(page, tenant, "settings/keys");

  await button(page, "Create key").click();
  await field(page, "Name").fill("auditor");
  await page.getByRole("dialog").getByText("Viewer", { exact: true }).click();
  await field(page, "Expires").selectOption("In 30 days");
  await confirm(page, "Save");
  await shown(row(page, "auditor"), /in (29|30) days|next mo|in 1 mo/);

  await row(page, "left behind").getByRole("link", { name: leaked.id }).click();
  await row(page, "auditor").waitFor({ state: "detached" });
  await button(page, "Revoke all of them").click();
  await confirm(page, "Revoke");
  await shown(page, "Revoked 1 key");
  expect((await tenant.api.list("/v1/keys")).map(({ name }) => name)).toEqual(["First admin key", "auditor"]);
});
