import { expect } from "vitest";
import { deliveryWith, feed } from "../support/deliveries.ts";
import { bash } from "../support/payloads.ts";
import { startReceiver } from "../support/receiver.ts";
import { button, confirm, field, row, shown, signIn } from "./support/console.ts";
import { test } from "./support/fixtures.ts";
import { permission } from "./support/sample-tenant.ts";

test("Metadata only warns of what it erases, and erases it from old traces and deliveries", async ({
  page,
  tenant,
}) => {
  await tenant.hook({ name: "guard", handler: (await startReceiver(permission("deny", "A private reason"))).handler });
  await tenant.hook({ name: "pushes", if: "Bash(git push *)", handler: (await startReceiver()).handler });
  await feed(tenant, "A private response", { event: "PreToolUse" });
  const { id } = await tenant.trace(await tenant.send("PreToolUse", bash("cat private-notes")));
  const delivery = await deliveryWith(tenant, "status=succeeded");
  const stored = async () =>
    JSON.stringify(
      await Promise.all(
        [`traces/${id}`, "traces", `deliveries/${delivery.id}`].map((path) => tenant.api.get(`/v1/${path}`)),
      ),
    );
  expect(await stored()).toMatch(/private-notes.*private reason.*private response/s);

  await signIn(page, tenant, "settings/retention");
  await button(page, "Edit").click();
  await field(page, "Keep payloads and replies").uncheck();
  await shown(page, /also erases the payloads and replies that are already stored.*can then no longer be resent/);
  await confirm(page, "Save");
  await expect.poll(stored).not.toContain("private");

  await page.goto(`activity/${id}`);
  await shown(page, "was not kept");
  expect(await page.locator("summary", { hasText: "guard" }).innerText()).toContain("Blocked");
  expect(await page.locator("summary", { hasText: "pushes" }).innerText()).toMatch(/does not match.*Did not run/s);
});

test("stored messages appear as they come, and can be searched", async ({ page, tenant }) => {
  await tenant.api.put("/v1/inbound", {
    preprocessor: { handler: (await startReceiver({ verdict: "store" })).handler },
  });
  await signIn(page, tenant, "settings/inbound");
  await shown(page, "No stored messages");

  await tenant.send("on_inbound_message", '{"source":"email","body":"Cr\\u00e8me br\\u00fbl\\u00e9e"}');
  await tenant.send("on_inbound_message", { source: "email", body: "An invoice" });
  await row(page, "An invoice").waitFor();

  await page.getByLabel("Search messages").fill("BRÛLÉE");
  await row(page, "An invoice").waitFor({ state: "detached" });
  await row(page, "Crème brûlée").waitFor();
});
