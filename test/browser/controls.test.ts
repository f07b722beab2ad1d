import { expect } from "vitest";
import { deliveryWith, feed, notify } from "../support/deliveries.ts";
import { reply, startReceiver } from "../support/receiver.ts";
import { button, confirm, PHONE, settled, shown, signIn } from "./support/console.ts";
import { test } from "./support/fixtures.ts";

test("a hook's deliveries can be paused and resumed", async ({ page, tenant }) => {
  const audit = await feed(tenant, undefined, { name: "audit" });
  await notify(tenant, 1);
  await expect.poll(audit.numbers).toEqual([1]);
  await signIn(page, tenant, "deliveries");

  await button(page, "Pause audit").click();
  await shown(page, "Paused");
  await notify(tenant, 2);
  await shown(page, "1 pending");
  expect(audit.numbers()).toEqual([1]);

  await button(page, "Resume audit").click();
  await expect.poll(audit.numbers).toEqual([1, 2]);
});

test("the theme can be switched, lasts, and goes back to the system's", async ({ page, tenant }) => {
  const background = () => page.evaluate("getComputedStyle(document.body).backgroundColor");
  const toggle = () => button(page, "Switch between light and dark").click();
  await signIn(page, tenant);
  const light = await background();

  await toggle();
  await page.reload();
  await expect.poll(background).not.toBe(light);
  const dark = await background();

  await toggle();
  expect(await background()).toBe(light);
  await page.emulateMedia({ colorScheme: "dark" });
  expect(await background()).toBe(dark);
});

test("Copy gives a payload as it was sent", async ({ page, tenant }) => {
  const body = '{"prompt":"a\u202eb", "n":12345678901234567890123}';
  const { id } = await tenant.trace(await tenant.send("UserPromptSubmit", body));
  await page.context().grantPermissions(["clipboard-read", "clipboard-write"]);
  await signIn(page, tenant, `activity/${id}`);

  await page.getByRole("button", { name: "Copy payload" }).click();
  await shown(page, "Copied");
  expect(await page.evaluate("navigator.clipboard.readText()")).toBe(body);
});

test("each Delete and Remove takes away its own item", async ({ page, tenant }) => {
  const { url, handler } = await startReceiver({ verdict: "store" });
  const interpreters = [{ name: "order", field: "order.id", hint: "An order." }];
  for (const name of ["GONE", "KEPT"]) {
    await tenant.hook({ name, handler });
    await tenant.api.put(`/v1/secrets/${name}`, { value: "a value" });
    await tenant.api.put(`/v1/mcp-servers/${name}`, { url });
  }
  await tenant.api.put("/v1/model", { apiKey: "a-key", baseUrl: url });
  await tenant.api.put("/v1/inbound", { preprocessor: { handler }, interpreters });
  await tenant.send("on_inbound_message", { source: "email", body: "News" });

  const kept = { data: [expect.objectContaining({ name: "KEPT" })] };
  const cases = [
    ["hooks", "Delete", "GONE", "hooks", kept],
    ["settings/secrets", "Delete", "GONE", "secrets", kept],
    ["settings/mcp-servers", "Delete", "GONE", "mcp-servers", kept],
    ["settings/model", "Remove", "the model", "model", {}],
    ["settings/inbound", "Delete", "this message", "inbound/messages", { data: [] }],
    ["settings/inbound", "Remove", "the pre-processor", "inbound", { interpreters }],
  ] as const;
  await signIn(page, tenant);
  for (const [path, verb, subject, resource, left] of cases) {
    await page.goto(path);
    await button(page, `${verb} ${subject}`).click();
    await confirm(page, verb);
    expect(await tenant.api.get(`/v1/${resource}`), resource).toEqual(left);
  }
});

test("a double click pauses once, and resends once", async ({ page, tenant }) => {
  const audit = await feed(tenant, reply.status(400), { name: "audit", retryScheduleMs: [] });
  for (const n of [1, 2]) {
    await notify(tenant, n, `session-${n}`);
    await deliveryWith(tenant, `status=dead&session=session-${n}`);
  }
  audit.answer({});
  await signIn(page, tenant, "deliveries?status=dead");
  const writes: string[] = [];
  page.on("request", (request) => request.method() === "POST" && writes.push(request.url().replace(/.*\//, "")));

  /** The second click comes only once the first has had its effect, which is when it would do harm. */
  async function doubleClick(name: string, effect: () => Promise<unknown>) {
    await button(page, name).first().click();
    await effect();
    await page.locator("[aria-busy=true]").waitFor({ state: "detached" });
    await page.mouse.down({ clickCount: 2 });
    await page.mouse.up({ clickCount: 2 });
  }
  await expect.poll(() => button(page, "Resend").count()).toBe(2);
  await doubleClick("Resend", () => expect.poll(() => button(page, "Resend").count()).toBe(1));
  await expect.poll(audit.numbers).toEqual([1, 2, 2]);
  await doubleClick("Pause audit", () => button(page, "Resume audit").waitFor());

  await page.reload();
  await button(page, "Resume audit").waitFor();
  expect(writes).toEqual(["resend", "pause"]);
});

test("on a phone, an explanation is not left behind the navigation bar", async ({ page, tenant }) => {
  for (const name of ["a", "b", "c", "last"]) await tenant.hook({ name, handler: { type: "command", command: name } });
  await page.setViewportSize(PHONE.viewport);
  await signIn(page, tenant, "rollout/explain");
  await button(page, "Explain").click();

  const bar = await page.getByRole("navigation").filter({ hasText: "Deliveries" }).boundingBox();
  const bottom = () => page.getByText("last", { exact: true }).evaluate((name) => name.getBoundingClientRect().bottom);
  await expect.poll(bottom).toBeLessThan(bar?.y ?? 0);
});

test("seven tabs on Activity leave connections for an eighth", async ({ browser, tenant }) => {
  const context = await browser.newContext({ baseURL: `${tenant.url}/console/` });
  await signIn(await context.newPage(), tenant);
  for (let n = 1; n < 7; n++) {
    const tab = await context.newPage();
    await tab.goto("activity");
    await settled(tab);
  }

  // A request that has to wait for a free connection is given one when a tab's own wait for events ends.
  const waits: string[] = [];
  context.on("request", (request) => request.url().includes("/traces/live") && waits.push(request.url()));
  const eighth = await context.newPage();
  await eighth.goto("hooks");
  await shown(eighth, "No hooks yet");
  await expect.poll(() => waits.length).toBeGreaterThan(7);
  expect(waits.filter((url) => !/[?&]wait\w*=0\b/.test(url))).toEqual([]);
  await context.close();
});
