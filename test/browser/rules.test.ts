import { expect } from "vitest";
import type { TestTenant } from "../support/gateway.ts";
import { bash } from "../support/payloads.ts";
import { accessibilityFindings, button, confirm, field, shown, signIn } from "./support/console.ts";
import { test } from "./support/fixtures.ts";

const run = (tenant: TestTenant, command: string) => tenant.send("PreToolUse", bash(command));
const passes = async (tenant: TestTenant, command: string) => (await run(tenant, command)).text === "";
const hooksOf = async (tenant: TestTenant) => (await tenant.request("GET", "/v1/hooks")).json.data;

async function store(tenant: TestTenant, ...commands: string[]) {
  for (const command of commands) await tenant.trace(await run(tenant, command));
}

test("an empty tenant is offered the starter pack, which guards it at once", async ({ page, tenant }) => {
  await signIn(page, tenant);
  await button(page, "Add the starter pack").waitFor();
  expect(await accessibilityFindings(page)).toEqual([]);
  await page.getByRole("navigation").getByRole("link", { name: "Hooks", exact: true }).click();
  await button(page, "Add the starter pack").click();

  await shown(page, "starter/git-force-push");
  await button(page, "Add the starter pack").waitFor({ state: "detached" });
  expect(await passes(tenant, "git push -f")).toBe(false);
});

test("a rule is tried on an event and backtested before it is saved", async ({ page, tenant, expectedStatuses }) => {
  expectedStatuses.push(422);
  await store(tenant, "npm publish", "ls", "pnpm publish --tag next");
  await signIn(page, tenant, "hooks?add=PreToolUse");
  const tried = page.getByRole("status", { name: "Result on this event" });
  const tested = page.getByRole("status", { name: "Result of the backtest" });

  await page.getByRole("radio", { name: "Rule" }).check();
  await button(page, "Backtest").click();
  await shown(tested, "Give a condition");

  await field(page, "Runs").fill("npm publish\npnpm publish\n");
  await field(page, "Reason").fill("Push a tag.");
  await field(page, "Payload").fill(JSON.stringify(bash("sudo npm publish")));
  await button(page, "Try on this event").click();
  await shown(tried, "Would block Push a tag.");
  await field(page, "Event to try").selectOption({ index: 2 });
  await shown(tried, "You have changed something");
  await button(page, "Try on this event").click();
  await shown(tried, "Does not apply");

  await button(page, "Backtest").click();
  await shown(tested, "pnpm publish --tag next");
  expect(await tested.getByRole("definition").allTextContents()).toEqual(["3", "2", "0"]);
  expect(await accessibilityFindings(page)).toEqual([]);
  expect(await hooksOf(tenant)).toEqual([]);

  await field(page, "Name").fill("no-publish");
  await confirm(page, "Save");
  const [{ handler }] = await hooksOf(tenant);
  expect(handler).toEqual({ type: "rule", runs: ["npm publish", "pnpm publish"], reason: "Push a tag." });
});

test("a change to a pack's rule shows what it would let through, and saves nothing else", async ({ page, tenant }) => {
  await tenant.request("POST", "/v1/packs/starter");
  await store(tenant, "git push -f");
  const before = (await hooksOf(tenant)).find(({ name }) => name === "starter/git-force-push");
  await signIn(page, tenant, `hooks?edit=${before.id}`);

  await field(page, "Runs").fill("git push --mirror");
  await button(page, "Backtest").click();
  await shown(page, "Your changes let through 1 event");
  await confirm(page, "Save");
  const after = (await hooksOf(tenant)).find(({ id }) => id === before.id);
  expect(after.handler).toEqual({ ...before.handler, runs: "git push --mirror" });
});

test("code shows its syntax error, its log and its failures before it is saved", async ({
  page,
  tenant,
  expectedStatuses,
}) => {
  expectedStatuses.push(422);
  await store(tenant, "ls", "npm publish");
  await signIn(page, tenant, "hooks?add=PreToolUse");
  await page.getByRole("radio", { name: "Code" }).check();

  await field(page, "JavaScript").fill("export default (event) => {\n  return (;\n}");
  await button(page, "Try on this event").click();
  await shown(page, /At line 2/);

  const source = `export default (event) => {
    console.log("saw", event.tool_name);
    if (event.tool_input.command === "npm publish") throw new Error("no <b>tag</b>");
  }`;
  await field(page, "JavaScript").fill(source);
  await button(page, "Try on this event").click();
  await shown(page, "console: saw Bash");
  await button(page, "Backtest").click();
  await shown(page, /line 3.*no <b>tag<\/b>/);
  await shown(page, "Failed, would block");

  await field(page, "Name").fill("guard");
  await confirm(page, "Save");
  expect(await hooksOf(tenant)).toMatchObject([{ handler: { type: "code", source } }]);
});

test("a blocked trace makes a narrow exception, after showing what it lets through", async ({ page, tenant }) => {
  await tenant.request("POST", "/v1/packs/starter");
  await store(tenant, "git push -f origin demo main", "git push -f origin main");
  const { id } = await tenant.trace(await run(tenant, "git push -f origin demo"));
  await signIn(page, tenant, `activity/${id}`);

  await button(page, "Make an exception").click();
  await shown(page, 'Exactly the command "git push -f origin demo".');
  await shown(page, "1 stored event");
  await page.getByRole("radio", { name: "This and the like" }).check();
  await shown(page, "2 stored events");
  await page.getByRole("radio", { name: "Exactly this" }).check();
  await shown(page, "1 stored event");
  expect(await accessibilityFindings(page)).toEqual([]);
  expect(await passes(tenant, "git push -f origin demo")).toBe(false);
  await confirm(page, "Add exception");

  expect(await passes(tenant, "git push -f origin demo")).toBe(true);
  expect(await passes(tenant, "git push -f origin demo main")).toBe(false);
});
