import type { Page } from "playwright-core";
import { expect } from "vitest";
import type { HookView } from "../../shared/protocol/hook-input.ts";
import type { TestTenant } from "../support/gateway.ts";
import { startReceiver } from "../support/receiver.ts";
import { button, confirm, field, hooksOf, openTab, shown, signIn } from "./support/console.ts";
import { test } from "./support/fixtures.ts";

// Two editors, of whom the other always saves first.

const COMMAND = { type: "command", command: "true" } as const;

test.beforeEach(({ expectedStatuses }) => void expectedStatuses.push(404, 412));

/** Presses a button that meets a conflict, and gives the notice's text. */
async function conflictOn(page: Page, name = "Save") {
  await button(page.getByRole("dialog"), name).click();
  await button(page, `${name} anyway`).waitFor();
  return page.getByRole("dialog").getByRole("alert").last().innerText();
}

async function openHook(page: Page, tenant: TestTenant, definition: object) {
  const json = { name: "shared", event: "PreToolUse", handler: COMMAND, ...definition };
  const { id } = await tenant.api.post<HookView>("/v1/hooks", json);
  await page.goto("about:blank");
  await signIn(page, tenant, `hooks?edit=${id}`);
  const path = `/v1/hooks/${id}`;
  return { path, other: (patch: object) => tenant.api.patch(path, patch), read: () => tenant.api.get<HookView>(path) };
}

test("a second editor sees the first's change to this hook, however long ago", async ({ browser, page, tenant }) => {
  const { read } = await openHook(page, tenant, { timeoutMs: 1000 });
  await field(page, "Tool name pattern").fill("Write");
  await field(page, "Timeout (ms)").fill("3000");

  const { page: first } = await openTab(browser, tenant.url);
  await first.goto(page.url());
  await first.getByLabel("Admin key").fill((await tenant.api.post("/v1/keys", { scope: "admin", name: "ops" })).key);
  await button(first, "Sign in").click();
  await field(first, "Timeout (ms)").fill("2000");
  await field(first, "Only if").fill("Write(*.ts)");
  await confirm(first, "Save");
  await first.close();
  for (let n = 0; n < 6; n++) await tenant.hook({ name: `unrelated-${n}`, handler: COMMAND });

  const notice = await conflictOn(page);
  expect(notice).toMatch(/By ops,.*timeoutMs: 1000.*timeoutMs: 2000.*clash with that change in timeoutMs,/s);
  expect(notice).toContain('if: "Write(*.ts)"');
  expect(notice).not.toContain("unrelated");
  expect(await field(page, "Only if").inputValue()).toBe("Write(*.ts)");
  expect((await read()).matcher).toBeUndefined();

  await confirm(page, "Save anyway");
  expect(await read()).toMatchObject({ matcher: "Write", timeoutMs: 3000, if: "Write(*.ts)" });
});

test("a change to something else holds up no save", async ({ page, tenant }) => {
  const { read } = await openHook(page, tenant, {});
  await field(page, "Name").fill("renamed");
  await tenant.hook({ name: "unrelated", handler: COMMAND });
  await confirm(page, "Save");
  expect((await read()).name).toBe("renamed");
});

test("removing the last header keeps one that the other added", async ({ page, tenant }) => {
  const receiver = await startReceiver();
  const { other } = await openHook(page, tenant, { handler: { ...receiver.handler, headers: { "X-Old": "1" } } });
  await button(page, "Remove header 1").click();
  await other({ handler: { headers: { Authorization: "Bearer a-long-token" } } });

  expect(await conflictOn(page)).not.toContain("a-long-token");
  await confirm(page, "Save anyway");
  await tenant.send("PreToolUse");
  expect(receiver.requests[0]?.headers.authorization).toBe("Bearer a-long-token");
  expect(receiver.requests[0]?.headers).not.toHaveProperty("x-old");
});

test("changing the event keeps the other's mode and matcher", async ({ page, tenant }) => {
  const { other, read } = await openHook(page, tenant, { matcher: "Bash" });
  await field(page, "Event").selectOption("PostToolUse");
  await other({ mode: "shadow", matcher: "Edit.*" });
  await conflictOn(page);
  await confirm(page, "Save anyway");
  expect(await read()).toMatchObject({ event: "PostToolUse", mode: "shadow", matcher: "Edit.*" });
});

test("unticking a tool keeps one that the other ticked", async ({ page, tenant }) => {
  const list = await openHook(page, tenant, { event: "pre_tool_call", tools: ["mail", "refund"] });
  await field(page, "mail").uncheck();
  await list.other({ tools: ["mail", "refund", "wire"] });
  await conflictOn(page);
  await confirm(page, "Save anyway");
  expect((await list.read()).tools).toEqual(["refund", "wire"]);

  const matcher = await openHook(page, tenant, { matcher: "Bash|Edit" });
  await button(page, "Select tools").click();
  await field(page, "Bash").uncheck();
  await matcher.other({ matcher: "Bash|Edit|Write" });
  await conflictOn(page);
  await confirm(page, "Save anyway");
  expect((await matcher.read()).matcher).toBe("Edit|Write");
});

test("a hook that was deleted meanwhile stays in its form, and can be added again", async ({ page, tenant }) => {
  const { path } = await openHook(page, tenant, {});
  await field(page, "Name").fill("kept");
  await tenant.api.delete(path);
  expect(await conflictOn(page)).toContain("Removed");
  await confirm(page, "Save anyway");
  expect(await hooksOf(tenant)).toMatchObject([{ name: "kept", handler: COMMAND }]);
});

test("a switch saves unless its own hook was changed, and then shows how", async ({ page, tenant }) => {
  const { id } = await tenant.hook({ name: "a", handler: COMMAND });
  await tenant.hook({ name: "b", handler: COMMAND });
  const enabled = async () => (await hooksOf(tenant)).map((hook) => hook.enabled);
  await signIn(page, tenant, "hooks");
  await shown(page, "No recent run");
  // The list would otherwise catch up by itself.
  await page.route("**/v1/hooks?*", () => {});

  await tenant.api.patch(`/v1/hooks/${id}`, { matcher: "Bash" });
  await page.getByRole("switch", { name: "Run a" }).click();
  await shown(page.getByRole("status"), 'matcher: "Bash"');
  await page.getByRole("switch", { name: "Run b" }).click();
  await expect.poll(enabled).toEqual([true, false]);
  expect(await page.getByRole("switch", { name: "Run a" }).isChecked()).toBe(true);
});

test("each form in Settings keeps what the other changed", async ({ page, tenant }) => {
  const { url, handler } = await startReceiver();
  const [order, refund] = ["order", "refund"].map((name) => ({ name, field: name, hint: "A hint." }));
  const cases = [
    {
      where: ["model", "Edit", "model"],
      before: { apiKey: "a-key", baseUrl: url },
      theirs: { apiKey: "a-key", baseUrl: `${url}/v2` },
      mine: ["Default model", "sonnet"],
      after: { baseUrl: `${url}/v2`, defaultModel: "sonnet" },
    },
    {
      where: ["mcp-servers", "Edit db", "mcp-servers/db"],
      before: { url, headers: { Authorization: "Bearer $A" } },
      theirs: { url, headers: { Authorization: "Bearer $A", "X-Team": "$B" } },
      mine: ["Header 1 value", "Bearer $C"],
      after: { headers: { Authorization: "Bearer $C", "X-Team": "$B" } },
    },
    {
      where: ["inbound", "Edit", "inbound"],
      before: { preprocessor: { handler } },
      theirs: { preprocessor: { handler, agentId: "sales" }, interpreters: [order] },
      mine: ["Timeout (ms)", "900"],
      after: { preprocessor: { agentId: "sales", timeoutMs: 900 }, interpreters: [order] },
    },
    {
      where: ["inbound", "Edit interpreters", "inbound"],
      before: { interpreters: [order] },
      theirs: { interpreters: [order, refund] },
      mine: ["Hint", "Mine."],
      after: { interpreters: [{ ...order, hint: "Mine." }, refund] },
    },
    {
      where: ["policy", "Edit", "settings"],
      before: { httpHookAllowedEnvVars: ["A", "B"] },
      theirs: { httpHookAllowedEnvVars: ["A", "B", "C"] },
      mine: ["Allowed secrets", "B"],
      after: { httpHookAllowedEnvVars: ["B", "C"] },
    },
  ] as const;

  await signIn(page, tenant);
  for (const { where, before, theirs, mine, after } of cases) {
    const [tab, opener, path] = where;
    const save = (json: object) => tenant.api[path === "settings" ? "patch" : "put"](`/v1/${path}`, json);
    await save(before);
    await page.goto(`settings/${tab}`);
    await button(page, opener).click();
    await field(page, mine[0]).fill(mine[1]);
    await save(theirs);
    await conflictOn(page);
    await confirm(page, "Save anyway");
    expect(await tenant.api.get(`/v1/${path}`), opener).toMatchObject(after);
  }
});

test("a rollback's preview is read again before it is applied", async ({ page, tenant }) => {
  await tenant.hook({ name: "first", handler: COMMAND });
  await signIn(page, tenant, "rollout/versions");
  await button(page, "Roll back to version 1").click();
  const preview = page.getByRole("dialog").locator(".form-body");
  await shown(preview, "first");

  await tenant.hook({ name: "newcomer", handler: COMMAND });
  await conflictOn(page, "Roll back");
  expect(await preview.innerText()).toMatch(/Removed\s+Hooks\s+newcomer/);
  expect(await hooksOf(tenant)).toHaveLength(2);
  await confirm(page, "Roll back anyway");
  expect(await hooksOf(tenant)).toEqual([]);
});

test("an import's preview is read again before it is applied", async ({ page, tenant }) => {
  const fileOf = (name: string) => ({ hooks: { Stop: [{ hooks: [{ name, type: "command", command: name }] }] } });
  await signIn(page, tenant, "hooks");
  await button(page, "Import").click();
  await field(page, "Or paste it").fill(JSON.stringify(fileOf("mine")));
  await field(page, "Source name").fill("team");
  await button(page, "Preview changes").click();
  await shown(page, "Nothing has changed yet");

  await tenant.api.post("/v1/hooks/import?source=team", { hooks: { PreToolUse: fileOf("theirs").hooks.Stop } });
  await conflictOn(page, "Import");
  expect(await page.getByRole("dialog").locator(".form-body").innerText()).toMatch(/Removed\s+theirs/);
  expect(await hooksOf(tenant)).toMatchObject([{ name: "theirs" }]);
  await confirm(page, "Import anyway");
  expect(await hooksOf(tenant)).toMatchObject([{ name: "mine" }]);
});
