import type { Page } from "playwright-core";
import { expect } from "vitest";
import type { HookView } from "../../shared/protocol/hook-input.ts";
import type { TestTenant } from "../support/gateway.ts";
import { startReceiver } from "../support/receiver.ts";
import { button, confirm, field, goTo, shown, signIn } from "./support/console.ts";
import { test } from "./support/fixtures.ts";

// An edit changes what the user changed, and nothing else.

const COMMAND = { type: "command", command: "true" };

/** Adds a hook and opens its form. `save` gives the hook as it is afterwards. */
async function edit(page: Page, tenant: TestTenant, definition: object) {
  const hook = await tenant.api.post<HookView>("/v1/hooks", {
    name: "guard",
    event: "PreToolUse",
    handler: COMMAND,
    ...definition,
  });
  await page.goto("about:blank");
  await signIn(page, tenant, `hooks?edit=${hook.id}`);

  async function save() {
    await confirm(page, "Save");
    return tenant.api.get<HookView>(`/v1/hooks/${hook.id}`);
  }
  return { hook, save };
}

test("renaming a hook keeps every other field, of every handler type", async ({ page, tenant }) => {
  const { url } = await startReceiver();
  const common = { matcher: " Bash", if: "Bash(ls *)", stage: 0, once: false, statusMessage: "a\nb", project: "/a/**" };
  const definitions = [
    {
      handler: {
        type: "http",
        url,
        headers: { Token: "t", "X-A": "" },
        allowedEnvVars: [],
        secret: "s",
        cloud: "skip",
      },
    },
    { handler: { ...COMMAND, args: [], asyncRewake: true, rewakeMessage: "Look" }, retryScheduleMs: [], ordered: true },
    { handler: { type: "rule", runs: ["git push --force"], reason: "No." } },
    { handler: { type: "mcp_tool", server: "s", tool: "t", input: { a: null } }, enabled: false },
    { handler: { type: "prompt", prompt: "a\r\nb ", model: "m", continueOnBlock: false }, mode: "shadow" },
    { handler: { type: "agent", prompt: "p" }, timeoutMs: 1, onFailure: "block" },
  ];
  for (const definition of definitions) {
    const { hook, save } = await edit(page, tenant, { ...common, ...definition });
    await field(page, "Name").fill("renamed");
    expect(await save()).toEqual({ ...hook, name: "renamed" });
  }
});

test("typing at a mask replaces it whole", async ({ page, tenant }) => {
  const receiver = await startReceiver();
  const handler = { ...receiver.handler, headers: { "X-Token": "the old one" }, secret: "a signing secret" };
  const { save } = await edit(page, tenant, { handler });

  await field(page, "Header 1 value").press("End");
  await page.keyboard.type("new");
  await field(page, "Signing secret").press("End");
  await page.keyboard.press("Backspace");
  await save();

  await tenant.send("PreToolUse");
  expect(receiver.requests[0]?.headers["x-token"]).toBe("new");
  expect(receiver.requests[0]?.headers).not.toHaveProperty("webhook-signature");
});

test("looking through the events changes nothing", async ({ page, tenant }) => {
  const handler = { type: "prompt", prompt: "Safe?" };
  const { hook, save } = await edit(page, tenant, { handler, mode: "shadow", onFailure: "block", timeoutMs: 900 });
  for (const event of ["SessionStart", "on_alert", "PreToolUse"]) await field(page, "Event").selectOption(event);
  expect(await save()).toEqual(hook);
});

test("a hook that moves to the other dialect fails closed if the form says so", async ({ page, tenant }) => {
  const { save } = await edit(page, tenant, { event: "pre_tool_call" });
  await field(page, "Event").selectOption("PreToolUse");
  await field(page, "If the hook fails").selectOption("block");
  await field(page, "Timeout (ms)").fill("5000");
  expect(await save()).toMatchObject({ event: "PreToolUse", onFailure: "block", timeoutMs: 5000 });
});

test("a matcher that its event ignored can be cleared on the next", async ({ page, tenant }) => {
  const { save } = await edit(page, tenant, { event: "Stop", matcher: "Bash" });
  await field(page, "Event").selectOption("PreToolUse");
  await field(page, "Tool name pattern").clear();
  expect(await save()).not.toHaveProperty("matcher");
});

test("a spell in shadow mode keeps how a hook is delivered", async ({ page, tenant }) => {
  const delivery = { ordered: true, retryScheduleMs: [] };
  const { save } = await edit(page, tenant, { mode: "non-blocking", ...delivery });
  await page.getByRole("radio", { name: "Shadow" }).check();
  expect(await save()).toMatchObject({ mode: "shadow", ...delivery });
});

test("Select tools reads a matcher as Claude Code does", async ({ page, tenant }) => {
  await tenant.trace(await tenant.send("PreToolUse"));
  for (const [matcher, expected] of [
    ["*", "Bash"],
    ["Edit, Write", "Edit|Write|Bash"],
  ]) {
    const { save } = await edit(page, tenant, { matcher });
    await button(page, "Select tools").click();
    await field(page, "Bash").check();
    expect((await save()).matcher).toBe(expected);
  }

  await edit(page, tenant, { matcher: "mcp__(a|b)__.*" });
  await button(page, "Select tools").click();
  await shown(page, "Clear it to pick tools by name");
});

test("an argument may be empty, or have several lines", async ({ page, tenant }) => {
  const { save } = await edit(page, tenant, { handler: { ...COMMAND, args: ["-c", "one\ntwo", ""] } });
  await field(page, "Argument 1").fill("-ec");
  await button(page, "Add argument").click();
  await field(page, "Argument 4").fill("a b");
  expect((await save()).handler).toEqual({ ...COMMAND, args: ["-ec", "one\ntwo", "", "a b"] });
});

test("a fault under Advanced opens it", async ({ page, tenant }) => {
  await edit(page, tenant, {});
  await page.locator("summary").click();
  await field(page, "Stage").fill("first");
  await page.locator("summary").click();
  await button(page, "Save").click();
  expect(await page.locator("[aria-invalid=true]:focus").inputValue()).toBe("first");
});

test("the pre-processor's form keeps what it has no field for", async ({ page, tenant }) => {
  const handler = { ...COMMAND, args: ["-c", "one\ntwo"], cloud: "skip" };
  await tenant.api.put("/v1/inbound", { preprocessor: { handler } });
  await signIn(page, tenant, "settings/inbound");

  await button(page, "Edit").click();
  await field(page, "Timeout (ms)").fill("900");
  await confirm(page, "Save");
  expect(await tenant.api.get("/v1/inbound")).toMatchObject({ preprocessor: { handler, timeoutMs: 900 } });
});

test("a field that is out of sight fails no save", async ({ page, tenant }) => {
  const { hook, save } = await edit(page, tenant, {});
  await page.locator("summary").click();
  await field(page, "Non-blocking").check();
  await field(page, "Retry schedule (ms)").fill("soon");
  await field(page, "Keep order").check();
  await field(page, "Blocking").check();
  expect(await save()).toEqual(hook);
});

test("every way out of a filled form asks first, and none out of an untouched one", async ({ page, tenant }) => {
  await tenant.hook({ name: "guard", handler: { ...(await startReceiver()).handler, headers: { "X-A": "1" } } });
  await signIn(page, tenant);
  await goTo(page, "Hooks");
  let questions = 0;
  let isDiscarded = false;
  page.on("dialog", async (question) => {
    await (isDiscarded ? question.accept() : question.dismiss());
    questions++;
  });

  await button(page, "Edit guard").click();
  await button(page, "Select tools").click();
  await confirm(page, "Cancel");
  expect(questions).toBe(0);

  await button(page, "Edit guard").click();
  await button(page, "Remove header 1").click();
  const waysOut = [
    () => button(page, "Cancel").click(),
    () => button(page, "Close").click(),
    () => page.keyboard.press("Escape"),
    () => page.keyboard.press("Escape"),
    () => page.evaluate("history.back()"),
    () => page.evaluate("location.reload()"),
  ];
  for (const [index, leave] of waysOut.entries()) {
    await leave();
    await expect.poll(() => questions).toBe(index + 1);
    expect([await field(page, "Name").count(), await field(page, "Header 1 name").count()]).toEqual([1, 0]);
  }
  isDiscarded = true;
  await confirm(page, "Cancel");
});

test("a schema's fault is put in plain words, at its field", async ({ page, tenant, expectedStatuses }) => {
  expectedStatuses.push(422);
  await edit(page, tenant, {});
  await field(page, "Timeout (ms)").fill("1.5");
  await button(page, "Save").click();
  await shown(page.locator(".hint.fault"), "Expected a whole number");
  await expect.poll(() => page.getByRole("alert").innerText()).toBe("Correct what is marked above.");

  await page.goto("activity?verdict=deny");
  await shown(page, /cannot use verdict=deny in its address\. Expected one of: .*block/);
  await button(page, "Stopped: pause").waitFor();
  await page.getByRole("link", { name: "Show the page without it" }).first().click();
  await shown(page, "No events yet");
});
