import type { Page } from "playwright-core";
import { expect } from "vitest";
import { button, confirm, field, goTo, openTab, shown, signIn } from "./support/console.ts";
import { test } from "./support/fixtures.ts";

/** The key that a tab sends, as someone who copied it from the browser would have it. */
async function keyOf(page: Page) {
  const request = page.waitForRequest("**/v1/whoami");
  await page.reload();
  return (await request).headers().authorization?.replace("Bearer ", "");
}

async function secondTab(page: Page, path: string) {
  const tab = await page.context().newPage();
  await tab.goto(path);
  return tab;
}

async function signInByForm(page: Page, key: string, { remember }: { remember: boolean }) {
  await page.goto("hooks");
  await page.getByLabel("Admin key").fill(key);
  await page.getByLabel("Stay signed in").setChecked(remember);
  await button(page, "Sign in").click();
  await shown(page, "No hooks yet");
}

test("the link signs in and leaves its ticket out of the address", async ({ page, tenant }) => {
  await signIn(page, tenant);
  expect(page.url()).toBe(`${tenant.url}/console/`);
  await goTo(page, "Devices");
  await page.goBack();
  expect(page.url()).toBe(`${tenant.url}/console/`);

  await page.reload();
  await button(page, "Sign out").click();
  await page.reload();
  await shown(page, "Admin key");
  expect(await page.evaluate("localStorage.length + sessionStorage.length")).toBe(0);
});

test("a link that does not work says so, and signs nobody out", async ({ page, tenant, expectedStatuses }) => {
  expectedStatuses.push(401);
  await page.goto("#ticket=cut");
  await shown(page, "The sign-in link is incomplete");

  await page.goto((await tenant.cli(["console"])).stdout.trim());
  await shown(page, "No events yet");
  await page.goto("hooks#ticket=cut");
  await shown(page, "The sign-in link is incomplete");
  await shown(page, "No hooks yet");
});

test("the form takes only an admin key, and revoking it signs out", async ({ page, tenant, expectedStatuses }) => {
  expectedStatuses.push(401);
  const tryKey = async (key: string) => {
    await page.getByLabel("Admin key").fill(key);
    await button(page, "Sign in").click();
  };
  await page.goto("settings");

  await tryKey("“quoted”");
  await shown(page, "That is not a key");
  await tryKey(await tenant.key("ingest"));
  await shown(page, "The console needs an admin key");
  await tryKey(` ${await tenant.key("admin")} `);

  await page.getByRole("row", { name: "Signed in" }).getByRole("button").click();
  await button(page.getByRole("dialog"), "Revoke").click();
  await shown(page, "You were signed out");
});

test("a key made in Settings is shown once, and works", async ({ page, tenant }) => {
  await signIn(page, tenant, "settings");
  await button(page, "Create key").click();
  await field(page, "Name").fill("CI");
  await confirm(page, "Save");

  const key = await page.locator(".command code").innerText();
  expect((await tenant.request("GET", "/v1/whoami", undefined, { key })).json.key).toMatchObject({
    name: "CI",
    scope: "ingest",
  });
  await page.reload();
  await shown(page, "CI");
  expect(await page.content()).not.toContain(key);
});

test("signing out ends every tab's access, on the gateway too", async ({ page, tenant }) => {
  await signInByForm(page, tenant.adminKey, { remember: false });
  const other = await secondTab(page, "about:blank");
  await signIn(other, tenant, "settings");
  const keys = [await keyOf(page), await keyOf(other)];
  expect(new Set([...keys, tenant.adminKey]).size).toBe(3);
  await button(other, "Create key").click();
  expect((await tenant.request("POST", "/v1/events/claude-code/Stop", {}, { key: keys[0] })).status).toBe(200);

  const ends = keys.map((key) =>
    page.waitForResponse(
      (end) => end.status() === 204 && `${end.request().headers().authorization}`.endsWith(`${key}`),
    ),
  );
  await button(page, "Sign out").click();
  await Promise.all(ends);
  await shown(other, "You were signed out in another tab");
  expect(await other.getByRole("dialog").count()).toBe(0);
  for (const key of keys) {
    expect((await tenant.request("GET", "/v1/traces", undefined, { key })).status).toBe(401);
    expect((await tenant.request("POST", "/v1/keys", { scope: "admin" }, { key })).status).toBe(401);
    expect((await tenant.request("POST", "/v1/events/claude-code/Stop", {}, { key })).status).toBe(401);
  }
  expect((await tenant.request("GET", "/v1/whoami", undefined, { key: tenant.adminKey })).status).toBe(200);
});

test("revoking a key ends its sign-ins in every tab", async ({ page, tenant, expectedStatuses }) => {
  expectedStatuses.push(401);
  const { id, key } = await tenant.api.post("/v1/keys", { scope: "admin" });
  await signInByForm(page, key, { remember: true });
  const copy = await keyOf(page);
  const other = await secondTab(page, "activity");
  await shown(other, "No events yet");
  expect((await tenant.request("POST", "/v1/events/claude-code/Stop", {}, { key: copy })).status).toBe(200);

  await tenant.api.delete(`/v1/keys/${id}`);
  for (const tab of [page, other]) await shown(tab, "You were signed out");
  expect((await tenant.request("GET", "/v1/hooks", undefined, { key: copy })).status).toBe(401);
  expect((await tenant.request("POST", "/v1/events/claude-code/Stop", {}, { key: copy })).status).toBe(401);
});

test("a link works once, in any browser", async ({ browser, page, tenant, expectedStatuses }) => {
  expectedStatuses.push(401);
  const link = (await tenant.cli(["console"])).stdout.trim();
  await page.goto(link);
  await button(page, "Sign out").click();

  const { page: elsewhere } = await openTab(browser, tenant.url);
  for (const tab of [page, elsewhere]) {
    await tab.goto(link);
    await shown(tab, "The sign-in link has been used");
    await shown(tab, "npx hookyard console");
  }
  await elsewhere.close();
});

test("a revoked key's link leaves a remembered sign-in alone", async ({ page, tenant, expectedStatuses }) => {
  expectedStatuses.push(401);
  const { id, key } = await tenant.api.post("/v1/keys", { scope: "admin" });
  const { ticket } = (await tenant.request("POST", "/v1/tickets", undefined, { key })).json;
  await tenant.api.delete(`/v1/keys/${id}`);
  await signInByForm(page, tenant.adminKey, { remember: true });

  await shown(await secondTab(page, `hooks#ticket=${ticket}`), "revoked key");
  await page.context().clearCookies();
  await shown(await secondTab(page, "hooks"), "No hooks yet");
});

test("a sign-in by link serves a second tab, until the browser closes", async ({ page, tenant }) => {
  const { id } = await tenant.trace(await tenant.send("UserPromptSubmit", { prompt: "a second tab" }));
  await signIn(page, tenant);
  await shown(await secondTab(page, `activity/${id}`), "a second tab");

  // Closing a browser drops the cookies that have no expiry.
  expect(await page.context().cookies()).toMatchObject([{ expires: -1, value: "1" }]);
  await page.context().clearCookies();
  await shown(await secondTab(page, `activity/${id}`), "Admin key");
});
