import { expect } from "vitest";
import { NATIVE_CALLS } from "../support/native-calls.ts";
import { button, row, shown, signIn } from "./support/console.ts";
import { test } from "./support/fixtures.ts";

test("the timeline and its figures narrow to one agent, and a trace shows what that agent sent", async ({
  page,
  tenant,
}) => {
  for (const agent of ["codex", "gemini"] as const) {
    const { gate, shell } = NATIVE_CALLS[agent];
    await tenant.trace(await tenant.request("POST", gate, shell(`echo by-${agent}`)));
  }
  const figure = () => page.locator(".metric .value").first().innerText();

  await signIn(page, tenant);
  await expect.poll(figure).toBe("2");
  await page.getByLabel("Agent", { exact: true }).selectOption("Gemini CLI");
  await expect.poll(figure).toBe("1");
  await expect.poll(() => page.locator(".sent-by").allInnerTexts()).toEqual([expect.stringContaining("Gemini CLI")]);

  await row(page, "by-gemini").getByRole("link").click();
  await shown(page, "As the agent sent it");
  expect(await page.getByRole("region", { name: "Event" }).innerText()).toMatch(/"Bash".*"run_shell_command"/s);
});

test("a hook is kept to some agents in its form", async ({ page, tenant }) => {
  const { id } = await tenant.hook({ name: "narrow", agents: ["codex"], handler: { type: "rule", runs: "make" } });

  await signIn(page, tenant, "hooks");
  await button(page, "Edit narrow").click();
  await page.getByLabel("Copilot CLI").check();
  await button(page, "Save").click();
  await expect.poll(async () => (await tenant.api.get(`/v1/hooks/${id}`)).agents).toEqual(["codex", "copilot"]);
});
