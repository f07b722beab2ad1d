import { readFileSync } from "node:fs";
import { expect } from "vitest";
import { startReceiver } from "../support/receiver.ts";
import { button, confirm, field, hooksOf, loseNextAnswer, shown, signIn } from "./support/console.ts";
import { test } from "./support/fixtures.ts";

const COMMAND = { type: "command", command: "true" } as const;

test("the form takes a hook through every handler type", async ({ page, tenant }) => {
  await tenant.hook({ name: "check", handler: (await startReceiver()).handler });
  await signIn(page, tenant, "hooks");

  const steps = [
    ["Command", { "Command line": "lint" }, { type: "command", command: "lint" }],
    [
      "MCP tool",
      { Server: "s", Tool: "t", Input: '{"a":1}' },
      { type: "mcp_tool", server: "s", tool: "t", input: { a: 1 } },
    ],
    ["MCP tool", { Input: '{"b":null}' }, { type: "mcp_tool", server: "s", tool: "t", input: { b: null } }],
    ["Prompt", { Instructions: "Safe?" }, { type: "prompt", prompt: "Safe?" }],
    ["Agent", { Model: "sonnet" }, { type: "agent", prompt: "Safe?", model: "sonnet" }],
  ] as const;
  for (const [type, typed, handler] of steps) {
    await button(page, "Edit check").click();
    await page.getByRole("radio", { name: type }).check();
    for (const [label, text] of Object.entries(typed)) await field(page, label).fill(text);
    await confirm(page, "Save");
    expect((await hooksOf(tenant))[0]?.handler).toEqual(handler);
    await page.getByRole("listitem", { name: "check" }).getByText(type, { exact: true }).waitFor();
  }
  // The form showed the default of an http hook all along, and must not have stored it.
  expect((await hooksOf(tenant))[0]?.timeoutMs).toBe(60_000);
});

test("the event decides the modes and filters on offer", async ({ page, tenant }) => {
  const { url } = await startReceiver();
  await tenant.trace(await tenant.send("pre_tool_call", { tool: "send_email" }));
  await signIn(page, tenant, "hooks");

  await button(page, "Add hook").first().click();
  await field(page, "Name").fill("mail");
  await field(page, "URL").fill(url);
  await field(page, "Only if").fill("Bash(ls)");
  await field(page, "Event").selectOption("pre_tool_call");
  await button(page, "Select tools").click();
  await field(page, "send_email").check();
  await confirm(page, "Save");
  expect(await hooksOf(tenant)).toMatchObject([{ tools: ["send_email"], mode: "blocking", timeoutMs: 5000 }]);

  await button(page, "Edit mail").click();
  await field(page, "Event").selectOption("on_alert");
  await field(page, "Minimum severity").selectOption("critical");
  expect(await page.getByRole("group", { name: "Mode" }).getByRole("radio").count()).toBe(1);
  await confirm(page, "Save");
  const [hook] = await hooksOf(tenant);
  expect([hook?.mode, hook?.minSeverity, hook?.tools]).toEqual(["non-blocking", "critical", undefined]);
});

test("an edit keeps the secrets that the form cannot see", async ({ page, tenant }) => {
  const receiver = await startReceiver();
  const headers = { Authorization: "Bearer a-long-token", "X-Old": "1" };
  await tenant.hook({ name: "signed", handler: { ...receiver.handler, headers, secret: "a signing secret" } });
  await signIn(page, tenant, "hooks");

  await button(page, "Edit signed").click();
  await button(page, "Remove header 2").click();
  await confirm(page, "Save");

  await tenant.send("PreToolUse");
  const sent = receiver.requests[0]?.headers;
  expect(sent).toMatchObject({ authorization: "Bearer a-long-token", "webhook-signature": expect.any(String) });
  expect(sent).not.toHaveProperty("x-old");
});

test("a fault is shown at its field, and Escape asks before it discards", async ({
  page,
  tenant,
  expectedStatuses,
}) => {
  expectedStatuses.push(422);
  await signIn(page, tenant, "hooks?add=Stop");
  await field(page, "Name").fill("typed with care");
  await field(page, "URL").fill("example.com");
  await button(page, "Save").click();
  expect(await page.locator("[aria-invalid=true]:focus").inputValue()).toBe("example.com");
  await shown(page, "Expected a URL that starts with");

  const asked = page.waitForEvent("dialog").then((question) => question.dismiss());
  await page.keyboard.press("Escape");
  await asked;
  expect(await field(page, "Name").inputValue()).toBe("typed with care");
});

test("quick clicks on several switches all save", async ({ page, tenant }) => {
  for (const name of ["a", "b", "c"]) await tenant.hook({ name, handler: COMMAND });
  await signIn(page, tenant, "hooks");

  // An event makes the next write wait, so that the others queue behind it.
  await tenant.send("Stop");
  for (const toggle of await page.getByRole("switch").all()) await toggle.dispatchEvent("click");
  await expect.poll(async () => (await hooksOf(tenant)).map((hook) => hook.enabled)).toEqual([false, false, false]);
});

test("saving again after a lost answer adds no second hook", async ({ page, tenant, expectedStatuses }) => {
  expectedStatuses.push(409, 412, 504);
  await signIn(page, tenant, "hooks?add=Stop");
  await field(page, "Name").fill("once");
  await field(page, "URL").fill((await startReceiver()).url);
  await loseNextAnswer(page, "POST", "**/v1/hooks");
  await button(page, "Save").click();
  await shown(page, "may or may not have been done");

  await field(page, "Name").fill("twice");
  await button(page, "Save").click();
  await shown(page, 'An earlier try added this hook, as "once"');
  await field(page, "Name").fill("once");
  await confirm(page, "Save");
  expect(await hooksOf(tenant)).toMatchObject([{ name: "once" }]);

  await button(page, "Edit once").click();
  await field(page, "Timeout (ms)").fill("900");
  await loseNextAnswer(page, "PATCH", "**/v1/hooks/*");
  await button(page, "Save").click();
  await shown(page, "may or may not have been done");
  await confirm(page, "Save");
  await shown(page, "That is saved already");
});

test("an edit that is taken back after a lost answer is taken back", async ({ page, tenant, expectedStatuses }) => {
  expectedStatuses.push(412, 504);
  await tenant.hook({ name: "once", timeoutMs: 900, handler: { type: "command", command: "true" } });
  await signIn(page, tenant, "hooks");
  await button(page, "Edit once").click();
  await field(page, "Timeout (ms)").fill("800");
  await loseNextAnswer(page, "PATCH", "**/v1/hooks/*");
  await button(page, "Save").click();
  await shown(page.getByRole("dialog"), "may or may not have been done");
  await field(page, "Timeout (ms)").fill("900");
  await button(page, "Save").click();
  await shown(page.getByRole("dialog"), "timeoutMs: 800");
  await confirm(page, "Save anyway");
  expect(await hooksOf(tenant)).toMatchObject([{ timeoutMs: 900 }]);
});

test("a guard that cannot work is saved with a warning, which stays on its card", async ({ page, tenant }) => {
  const { url } = await startReceiver();
  const cases = [
    ["PreToolUse", { "Tool name pattern": "Bash", "Only if": "Edit(*.ts)" }, "the rule Edit(*.ts) never matches"],
    ["pre_tool_call", { "Tool name pattern": "send_email, refund" }, "Put only | between names"],
  ] as const;
  await signIn(page, tenant);
  for (const [event, typed, warning] of cases) {
    await page.goto(`hooks?add=${event}`);
    for (const [label, text] of Object.entries({ Name: event, URL: url, ...typed }))
      await field(page, label).fill(text);
    await confirm(page, "Save");
    await shown(page.getByRole("status"), warning);
    await shown(page.getByRole("listitem", { name: event }), warning);
  }
});

test("a preview shows a new order, a dropped setting, and removals first", async ({ page, tenant }) => {
  const fileOf = (names: string[], rest = {}) => ({
    ...rest,
    hooks: { Stop: [{ hooks: names.map((name) => ({ name, type: "command", command: name })) }] },
  });
  async function preview(file: object) {
    await field(page, "Or paste it").fill(JSON.stringify(file));
    await button(page, "Preview changes").click();
    await shown(page, "The source team will have");
    const text = await page.getByRole("dialog").innerText();
    await button(page, "Back").click();
    return text;
  }
  const off = { disableAllHooks: true };
  await tenant.api.post("/v1/hooks/import?source=team", fileOf(["lint", "test"], off));
  await signIn(page, tenant, "hooks");
  await button(page, "Import").click();

  expect(await field(page, "Source name").inputValue()).toBe("");
  expect(await field(page, "Source name").getAttribute("required")).not.toBeNull();
  await shown(page, "In use: team.");
  await field(page, "Source name").fill("team");

  expect(await preview(fileOf(["lint", "test"], off))).toContain("would change nothing");
  expect(await preview(fileOf(["test", "lint"], off))).toMatch(/changed yet.*Reordered.*\["test","lint"\]/s);
  expect(await preview(fileOf(["lint", "test"]))).toMatch(/changed yet.*disableAllHooks: true/s);
  const many = Array.from({ length: 40 }, (_, n) => `new-${n}`);
  expect(await preview(fileOf(["lint", ...many], off))).toMatch(
    /changed yet\.\s+This removes 1 hook[^\n]*\s+Removed\s+test/,
  );
});

test("export warns of two hooks that a file would collapse into one", async ({ page, tenant }) => {
  for (const [name, matcher] of Object.entries({ strict: "Bash", apart: "Edit", lax: "Ba.*" })) {
    await tenant.hook({ name, matcher, handler: COMMAND });
  }
  await signIn(page, tenant, "hooks");
  await button(page, "Export").click();
  await shown(page, "cannot express everything");
  expect(await page.getByRole("dialog").locator(".notice li").allInnerTexts()).toEqual([
    'lax It has the same handler as "strict". Where both match, Claude Code runs only this one.',
  ]);
});

test("a file is previewed before it is imported, and exported again", async ({ page, tenant }) => {
  const hooks = { Stop: [{ hooks: [{ type: "command", command: "npm test", colour: "red" }] }] };
  const buffer = Buffer.from(`\uFEFF${JSON.stringify({ hooks }, null, 2).replaceAll("\n", "\r\n")}`);
  await signIn(page, tenant, "hooks");

  await button(page, "Import").click();
  await field(page, "File").setInputFiles({ name: "settings.json", mimeType: "application/json", buffer });
  await field(page, "Source name").fill("team");
  await button(page, "Preview changes").click();
  await shown(page, "hooks.Stop[0].hooks[0].colour");
  expect(await hooksOf(tenant)).toEqual([]);
  await confirm(page, "Import");
  await shown(page, "Imported as team");

  await button(page, "Export").click();
  const download = page.waitForEvent("download");
  await confirm(page, "Download");
  const exported = JSON.parse(readFileSync(await (await download).path(), "utf8"));
  expect(exported.hooks.Stop[0].hooks).toMatchObject([{ command: "npm test" }]);
});

test("a test event runs its hooks, and explaining one does not", async ({ page, tenant }) => {
  const receiver = await startReceiver({ decision: "block", reason: "Not today." });
  await tenant.hook({ name: "guard", handler: receiver.handler });

  await signIn(page, tenant, "rollout/explain");
  await button(page, "Explain").click();
  await shown(page, "1 of 1 hook would run");
  expect(receiver.requests).toEqual([]);

  await page.goto("hooks");
  await button(page, "Send test event").click();
  await button(page, "Send").click();
  await shown(page.getByRole("figure", { name: "Status 200" }), "Not today.");
  await tenant.trace(`${receiver.requests[0]?.headers["hookyard-trace-id"]}`);
  await page.getByRole("link", { name: "See why" }).click();
  await shown(page.locator("summary"), "Not today.");
});
