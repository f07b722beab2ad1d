import { launchBrowser, openTab, signIn } from "../../browser/support/console.ts";
import { newest } from "./stock.ts";
import type { Interface } from "./tour.ts";

/** By the page's own clock, from the start of its navigation to the end of the first frame in which nothing is loading. */
const READY = `new Promise((done) => {
  const isReady = () => document.querySelector("h1") && !document.querySelector(".loading");
  const look = () => (isReady() ? setTimeout(() => done(performance.now())) : requestAnimationFrame(look));
  requestAnimationFrame(look);
})`;

/** The areas in the sidebar, and the tabs of each. */
const LINKS = `[...document.querySelectorAll("nav a")].map(({ pathname }) => pathname.slice("/console/".length))`;

export const pages: Interface = {
  floor: "no-such-page",
  isTimedFromAfar: true,
  // The tour follows the console's own links.
  everything: () => [],

  async tour(visit) {
    const browser = await launchBrowser();
    try {
      const { page, errors } = await openTab(browser, visit.url);
      await signIn(page, visit.tenant);
      const load = async (row: string, path = row) => {
        await page.goto(path, { waitUntil: "commit" });
        visit.record(row, await page.evaluate<number>(READY));
        if (errors.length > 0) throw new Error(`${row}: ${errors}`);
      };

      const paths = new Set([pages.floor]);
      for (const path of paths) {
        await load(path);
        for (const link of await page.evaluate<string[]>(LINKS)) paths.add(link);
      }
      await load("activity/{id}", `activity/${await newest(visit, "/v1/traces?event=PreToolUse")}`);
      await load("deliveries/{id}", `deliveries/${await newest(visit, "/v1/deliveries")}`);
      await load("devices/{name}", "devices/m-0");
    } finally {
      await browser.close();
    }
  },
};
