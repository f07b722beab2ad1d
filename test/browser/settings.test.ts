import { expect } from "vitest";
import { deviceFor, hooksOn } from "../support/device.ts";
import { startReceiver } from "../support/receiver.ts";
import { button, confirm, field, goTo, loseNextAnswer, shown, signIn } from "./support/console.ts";
import { test } from "./support/fixtures.ts";

test("every part of Settings saves what was typed", async ({ page, tenant }) => {
  const { url } = await startReceiver();
  const fill = async (opener: string, typed: Record<string, string | boolean>) => {
    await button(page, opener).click();
    for (const [label, value] of Object.entries(typed)) {
      await (typeof value === "string" ? field(page, label).fill(value) : field(page, label).setChecked(value));
    }
    await confirm(page, "Save");
  };
  await signIn(page, tenant, "settings/secrets");

  await fill("Add secret", { Name: "TOKEN", Value: "a value" });
  await goTo(page, "Model");
  await fill("Set up", { "API key": "a-key", "Base URL": url });
  await fill("Edit", { "Default model": "sonnet" });
  await goTo(page, "MCP servers");
  await fill("Add server", { Name: "team tickets", URL: url });
  await goTo(page, "Policy");
  await fill("Edit", {
    "Limit the URLs of HTTP hooks": true,
    "Allowed URLs": `${url}/*\n`,
    "Limit the secrets of HTTP hooks": true,
  });
  await goTo(page, "Retention");
  await fill("Edit", { Days: "2", "Keep payloads and replies": false });
  await goTo(page, "Inbound");
  await fill("Set up", { URL: url });
  await fill("Edit interpreters", { Name: "order", Field: "order.id", Hint: "An order." });

  const read = (path: string) => tenant.api.get(`/v1/${path}`);
  expect(await read("secrets")).toMatchObject({ data: [{ name: "TOKEN" }] });
  expect(await read("model")).toMatchObject({ baseUrl: url, defaultModel: "sonnet" });
  expect(await read("mcp-servers")).toEqual({ data: [{ name: "team tickets", url }] });
  expect(await read("settings")).toEqual({
    allowedHttpHookUrls: [`${url}/*`],
    httpHookAllowedEnvVars: [],
    retention: { days: 2, payloads: false },
  });
  expect(await read("inbound")).toEqual({
    preprocessor: { handler: { type: "http", url } },
    interpreters: [{ name: "order", field: "order.id", hint: "An order." }],
  });
});

test("a device shows its hooks and approvals, and can be released", async ({ page, onTestFinished }) => {
  const { tenant, device } = await deviceFor({ onTestFinished }, { hooks: hooksOn("Stop", "npm test") }, (tenant) =>
    tenant.hook({ name: "format", handler: { type: "command", command: "true" } }),
  );
  await signIn(page, tenant, "devices/laptop");
  expect(await page.getByRole("region", { name: "Device" }).innerText()).toMatch(
    /Online.*format on PreToolUse.*npm test/s,
  );

  await button(page, "Release laptop").click();
  await confirm(page, "Release");
  expect((await device.status()).lease).toBeUndefined();
  await shown(page, "No lease");
});

test("Add secret leaves alone one that someone else has just added", async ({ page, tenant, expectedStatuses }) => {
  expectedStatuses.push(409);
  const receiver = await startReceiver();
  await tenant.hook({ handler: { ...receiver.handler, headers: { "X-Token": "$TOKEN" }, allowedEnvVars: ["TOKEN"] } });
  await signIn(page, tenant, "settings/secrets");
  await button(page, "Add secret").click();
  await field(page, "Name").fill("TOKEN");
  await field(page, "Value").fill("my value");

  await tenant.api.put("/v1/secrets/TOKEN", { value: "their value" });
  await button(page, "Save").click();
  await shown(page, "There is a secret TOKEN already");
  await tenant.send("PreToolUse");
  expect(receiver.requests[0]?.headers["x-token"]).toBe("their value");
});

test("saving again after a lost answer makes no second key", async ({ page, tenant, expectedStatuses }) => {
  expectedStatuses.push(409, 504);
  await signIn(page, tenant, "settings");
  await button(page, "Create key").click();
  await field(page, "Name").fill("CI");
  await loseNextAnswer(page, "POST", "**/v1/keys");
  await button(page, "Save").click();
  await shown(page, "may or may not have been done");
  await button(page, "Save").click();
  await shown(page, "An earlier try made this key");
  const { data } = await tenant.api.get<{ data: { name?: string }[] }>("/v1/keys");
  expect(data.filter(({ name }) => name === "CI")).toHaveLength(1);
});

test("deleting a secret, the model or a server names the hooks that need it", async ({ page, tenant }) => {
  const { url, handler } = await startReceiver();
  await tenant.api.put("/v1/secrets/TOKEN", { value: "a value" });
  await tenant.api.put("/v1/model", { apiKey: "a-key", baseUrl: url });
  await tenant.api.put("/v1/mcp-servers/db", { url });
  await tenant.hook({ name: "signs", handler: { ...handler, headers: { A: "$TOKEN" }, allowedEnvVars: ["TOKEN"] } });
  await tenant.hook({ name: "asks", handler: { type: "prompt", prompt: "Safe?" } });
  await tenant.hook({ name: "queries", handler: { type: "mcp_tool", server: "db", tool: "check" } });

  await signIn(page, tenant);
  for (const [tab, opener, hook] of [
    ["secrets", "Delete TOKEN", "signs"],
    ["model", "Remove the model", "asks"],
    ["mcp-servers", "Delete db", "queries"],
  ] as const) {
    await page.goto(`settings/${tab}`);
    await button(page, opener).click();
    await shown(page, "1 hook needs it");
    expect(await page.getByRole("dialog").getByRole("listitem").innerText()).toBe(`${hook} on PreToolUse`);
  }
});
