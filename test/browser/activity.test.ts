import { expect } from "vitest";
import { upTo } from "../support/deliveries.ts";
import { bash } from "../support/payloads.ts";
import { type Received, reply, startReceiver } from "../support/receiver.ts";
import { button, field, isCutOff, row, shown, signIn } from "./support/console.ts";
import { test } from "./support/fixtures.ts";
import { permission } from "./support/sample-tenant.ts";

test("each filter narrows the timeline, and survives a reload", async ({ page, tenant }) => {
  const guard = await startReceiver(({ text }: Received) => (text.includes("rm -r") ? permission("deny") : undefined));
  await tenant.hook({ name: "guard", handler: guard.handler });
  await tenant.send("PreToolUse", bash("rm -r build", { session_id: "one" }));
  await tenant.send("PreToolUse", bash("ls", { session_id: "two" }), { key: await tenant.key("ingest", "laptop") });
  await tenant.send("UserPromptSubmit", { prompt: "hello", session_id: "two" });
  const excerpts = () =>
    page
      .locator(".summary code")
      .allInnerTexts()
      .then((all) => all.map((text) => text.trim()));

  await signIn(page, tenant);
  await expect.poll(excerpts).toEqual(["hello", "Bash ls", "Bash rm -r build"]);
  await page.getByLabel("Sender").fill("laptop");
  await expect.poll(excerpts).toEqual(["Bash ls"]);
  await page.getByLabel("Sender").fill("");
  await page.getByLabel("Session id").fill("two");
  await expect.poll(excerpts).toEqual(["hello", "Bash ls"]);
  await page.getByLabel("Hook", { exact: true }).selectOption("guard");
  await expect.poll(excerpts).toEqual(["Bash ls"]);
  await page.reload();
  await expect.poll(excerpts).toEqual(["Bash ls"]);

  await page.getByLabel("Verdict").selectOption("Blocked");
  await button(page, "Clear filters").click();
  await page.getByLabel("Search").fill("RM -R");
  await expect.poll(excerpts).toEqual(["Bash rm -r build"]);
  await page.getByLabel("Event", { exact: true }).selectOption("Stop");
  await shown(page, "No events match");
});

test("a trace tells failures, skips and rewrites apart", async ({ page, tenant }) => {
  const rewrite = { hookSpecificOutput: { hookEventName: "PreToolUse", updatedInput: { command: "ls -a" } } };
  await tenant.hook({ name: "rewriter", handler: (await startReceiver(rewrite)).handler });
  await tenant.hook({ name: "broken", handler: (await startReceiver(reply.status(500))).handler });
  await tenant.hook({ name: "editor", matcher: "Edit", handler: (await startReceiver()).handler });
  const { id } = await tenant.trace(await tenant.send("PreToolUse", bash("ls")));

  await signIn(page, tenant, `activity/${id}`);
  expect(await page.locator("summary").allInnerTexts()).toEqual([
    expect.stringMatching(/^rewriter.*Rewrote/s),
    expect.stringMatching(/^broken.*Failed, let through.*500/s),
    expect.stringMatching(/^editor.*does not select "Bash".*Did not run/s),
  ]);
  expect((await page.locator("del, ins").allInnerTexts()).map((line) => line.trim())).toEqual([
    '"command": "ls"',
    '"command": "ls -a"',
  ]);
});

test("a payload is shown as the text that was sent", async ({ page, tenant }) => {
  const markup = "<b>bold</b><img src=x>";
  const body = `{"prompt":"${markup}\u202e","b":12345678901234567890123,"2":1.50,"1":[]}`;
  await tenant.trace(await tenant.send("UserPromptSubmit", body));

  await signIn(page, tenant);
  await row(page, markup).getByRole("link").click();
  expect(await page.getByRole("region", { name: "Event" }).locator("pre").innerText()).toBe(
    `{\n  "prompt": "${markup}\\u202e",\n  "b": 12345678901234567890123,\n  "2": 1.50,\n  "1": []\n}`,
  );
  expect(await page.locator("main b, main img").count()).toBe(0);
});

test("a failure is labelled, filtered and counted as let through only if the event went on", async ({
  page,
  tenant,
}) => {
  const guard = await startReceiver(({ text }: Received) => (text.includes("rm -r") ? permission("deny") : {}));
  const broken = async (name) => tenant.hook({ name, handler: (await startReceiver(reply.status(500))).handler });
  await tenant.hook({ name: "guard", handler: guard.handler });
  await broken("first");
  await broken("second");
  const blocked = await tenant.trace(await tenant.send("PreToolUse", bash("rm -r build")));
  const passed = await tenant.trace(await tenant.send("PreToolUse", bash("ls")));
  const results = async ({ id }) => {
    await page.goto(`activity/${id}`);
    await shown(page, "Agent");
    return page.locator("summary .result").allInnerTexts();
  };

  await signIn(page, tenant);
  await expect
    .poll(() => page.locator(".metric").nth(2).innerText())
    .toMatch(/^Failed, let through\s+1\s+of 2 events with a failure/);
  await page.getByLabel("Outcome").selectOption("Failed, let through");
  await expect
    .poll(() => page.locator("tbody tr").allInnerTexts())
    .toEqual([expect.stringMatching(/Failed, let through.*Bash ls/s)]);

  expect(await results(blocked)).toEqual(["Blocked", "Failed", "Failed"]);
  expect(await results(passed)).toEqual(["No opinion", "Failed, let through", "Failed, let through"]);
  expect(await page.locator("dl").first().innerText()).toMatch(/Agent\s+claude-code/);
});

test("a command, a reason and a reply that were cut say so", async ({ page, tenant }) => {
  await tenant.hook({ handler: (await startReceiver(permission("deny", "because ".repeat(1100)))).handler });
  const { id } = await tenant.trace(await tenant.send("PreToolUse", bash(`echo ${"word ".repeat(100)}`)));
  await signIn(page, tenant, `activity/${id}`);
  await page.locator("summary").click();

  for (const part of [".page-header p code", ".notice", ".why", ".run-details pre"]) {
    expect(await page.locator(part).first().innerText(), part).toMatch(/…$/);
  }
});

test("Send again says what it masks and who sends it, and keeps the device", async ({ page, tenant }) => {
  const policy = await startReceiver();
  await tenant.hook({ handler: policy.handler });
  await tenant.api.put("/v1/secrets/TOKEN", { value: "a-very-private-value" });
  const key = await tenant.key("ingest", "laptop");
  const { id } = await tenant.trace(await tenant.send("PreToolUse", bash("login a-very-private-value"), { key }));
  await signIn(page, tenant, `activity/${id}`);

  await button(page, "Send again").click();
  await shown(page, "Hooks will get the text [redacted] in their place");
  await shown(page, "The original came from laptop. This one is sent as the device laptop");
  await button(page, "Send with [redacted]").click();
  expect((await policy.received(2))[1].headers["hookyard-sender"]).toBe("laptop");

  await field(page, "From device").fill("");
  await shown(page, "This one is sent under the console's key");
});

test("search finds text however it was escaped, and as the console shows it", async ({ page, tenant }) => {
  const commands = ["bake br\\u00fbl\\u00e9e", "make \\u0026\\u0026 run", "type C:\\\\new", "echo \u202eevil"];
  for (const command of commands) {
    // The note keeps the text out of the row's excerpt, which is stored without escapes.
    const input = `{"command":"step${commands.indexOf(command)}","note":"${command}","n":[1,2]}`;
    await tenant.trace(await tenant.send("PreToolUse", `{"tool_name":"Bash","tool_input":${input}}`));
  }
  await signIn(page, tenant);

  for (const [text, step] of [
    ["BRÛLÉE", 0],
    ["make && run", 1],
    ["C:\\new", 2],
    ["\\u202eevil", 3],
    ['"note": "make \\u0026\\u0026 run",   "n": [ 1,', 1],
    ["Bash step2", 2],
  ] as const) {
    await page.getByLabel("Search").fill(text);
    await expect
      .poll(() => page.locator(".summary code").allInnerTexts(), { message: text })
      .toEqual([`Bash step${step}`]);
  }
});

test("going back from a trace keeps the filters, the older rows and the place", async ({ page, tenant }) => {
  const send = async (n) => tenant.trace(await tenant.send("UserPromptSubmit", { prompt: `job #${n}.` }));
  await send(0);
  await Promise.all(upTo(70).map((n) => send(n + 1)));
  await signIn(page, tenant, "activity?text=job");
  await button(page, "Show more").click();
  const oldest = row(page, "job #0.");

  for (const goBack of [() => page.locator("a.back").click(), () => page.goBack()]) {
    await oldest.scrollIntoViewIfNeeded();
    const place = await oldest.boundingBox();
    await oldest.getByRole("link").click();
    await shown(page, "Answered in");
    await goBack();
    await expect.poll(() => oldest.boundingBox()).toEqual(place);
    expect(await page.getByLabel("Search").inputValue()).toBe("job");
  }
});

test("a row shows its sender, its session and its hook's whole name, and a session's start finds it", async ({
  page,
  tenant,
}) => {
  const name = `guard-${"for-the-whole-platform-team-".repeat(3)}end`;
  await tenant.hook({ name, handler: (await startReceiver()).handler });
  const key = await tenant.key("ingest", "laptop");
  for (const session_id of ["3f2a77c1-0000-4000-8000-000000000001", "9b00aa11-0000-4000-8000-000000000002"]) {
    await tenant.trace(await tenant.send("PreToolUse", bash("ls", { session_id }), { key }));
  }
  await signIn(page, tenant);

  await page.getByLabel("Session id").fill("3f2a");
  await expect
    .poll(() => page.locator("tbody tr").allInnerTexts())
    .toEqual([expect.stringMatching(/laptop\s+3f2a77c1/)]);
  expect(await isCutOff(page.locator("tbody").getByText(name))).toBe(false);
  await page.locator("tbody").getByRole("link").click();
  expect(await isCutOff(page.locator("summary").getByText(name))).toBe(false);
  await page.goto("activity/hooks");
  expect(await isCutOff(page.getByRole("link", { name }))).toBe(false);
});
