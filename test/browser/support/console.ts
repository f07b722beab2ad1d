import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import axe from "axe-core";
import { type Browser, type BrowserContextOptions, chromium, type Locator, type Page } from "playwright-core";
import type { HookView } from "../../../shared/protocol/hook-input.ts";
import type { Ticket } from "../../../shared/protocol/key.ts";
import type { TestTenant } from "../../support/gateway.ts";

const PROGRAM_NAMES = ["chromium", "chromium-browser", "google-chrome"];

export const DESKTOP = { viewport: { width: 1360, height: 860 } };
export const PHONE = { viewport: { width: 375, height: 760 }, isMobile: true, hasTouch: true };

export function launchBrowser() {
  const folders = (process.env.PATH ?? "").split(delimiter);
  const candidates = PROGRAM_NAMES.flatMap((name) => folders.map((folder) => join(folder, name)));
  const executablePath = process.env.CHROMIUM ?? candidates.find(existsSync);
  if (!executablePath) throw new Error("Install Chromium, or set CHROMIUM to the path of a browser like it.");
  return chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
}

/** A tab with a profile of its own. `errors` collects whatever the browser's console would show in red. */
export async function openTab(browser: Browser, url: string, options: BrowserContextOptions = DESKTOP) {
  const context = await browser.newContext({ baseURL: `${url}/console/`, reducedMotion: "reduce", ...options });
  context.setDefaultTimeout(60_000);
  const page = await context.newPage();
  // Nothing waits for this, so after a file's last test the browser may close first.
  page.on("close", () => context.close().catch(() => {}));
  const errors: string[] = [];
  page.on("console", (message) => message.type() === "error" && errors.push(message.text()));
  page.on("pageerror", (error) => errors.push(error.message));
  return { page, errors };
}

export async function signIn(page: Page, tenant: TestTenant, path = "") {
  const { ticket } = await tenant.api.post<Ticket>("/v1/tickets");
  await page.goto(`${path}#ticket=${ticket}`);
  await settled(page);
}

export async function settled(page: Page) {
  await page.getByRole("heading", { level: 1 }).waitFor();
  await page.locator(".loading").first().waitFor({ state: "detached" });
}

export function button(page: Pick<Page, "getByRole">, name: string) {
  return page.getByRole("button", { name, exact: true });
}

export function field(page: Page, label: string) {
  return page.getByRole("dialog").getByLabel(label, { exact: true });
}

/** Presses a dialog's button, and waits for the dialog to close. */
export async function confirm(page: Page, name: string) {
  const dialog = page.getByRole("dialog");
  await button(dialog, name).click();
  await dialog.waitFor({ state: "detached" });
}

/** Every finding of axe, of any impact, as one line each. */
export async function accessibilityFindings(page: Page, only: axe.RunOptions = {}) {
  if (!(await page.evaluate("'axe' in window"))) await page.evaluate(axe.source);
  const options = JSON.stringify({ preload: false, resultTypes: ["violations"], ...only });
  const violations: axe.Result[] = await page.evaluate(`axe.run(${options}).then((result) => result.violations)`);
  return violations.flatMap(({ id, impact, nodes }) => nodes.map(({ html }) => `${id} (${impact}): ${html}`));
}

export async function goTo(page: Page, name: string) {
  await page.getByRole("navigation").getByRole("link", { name, exact: true }).click();
}

/** Waits for this text to be on screen. */
export function shown(page: Pick<Page, "getByText">, text: string | RegExp) {
  return page.getByText(text).filter({ visible: true }).first().waitFor();
}

export function row(page: Page, text: string) {
  return page.getByRole("row").filter({ hasText: text });
}

/** Whether the element, or one around it, hides some of what it holds. */
export function isCutOff(element: Locator) {
  return element.evaluate((start) => {
    for (let each = start; each; each = each.parentElement) {
      if (each.clientWidth > 0 && each.scrollWidth > each.clientWidth + 1) return true;
    }
    return false;
  });
}

export async function hooksOf(tenant: TestTenant) {
  return (await tenant.api.get<{ data: HookView[] }>("/v1/hooks")).data;
}

/** Lets the next such write reach the gateway, and keeps its answer from the page. */
export function loseNextAnswer(page: Page, method: string, url: string) {
  let isLost = false;
  return page.route(url, async (route) => {
    if (isLost || route.request().method() !== method) return route.fallback();
    isLost = true;
    await route.fetch();
    await route.fulfill({ status: 504, body: "Gateway Timeout" });
  });
}
