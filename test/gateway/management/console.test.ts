import { expect, test } from "vitest";
import { EVENTS } from "../../../shared/core/formats/events.ts";
import { exampleBlock, examplePayload } from "../../../workers/console/app/hooks/examples.ts";
import { workersWithClock } from "../../support/altered-workers.ts";
import { sharedGateway, startGateway, type TestGateway } from "../../support/gateway.ts";
import { type Received, startReceiver } from "../../support/receiver.ts";

const gateway = sharedGateway();

test.each(["/console", "/console/", "/console/activity/trc_1"])("%s is the page, with nothing inline", async (path) => {
  const { status, headers, text } = await gateway.request("GET", path);
  expect(status).toBe(200);
  expect(headers.get("content-security-policy")).toMatch(/^default-src 'none'; script-src 'self'; style-src 'self';/);
  expect(text).not.toMatch(/<style|style=|<script(?![^>]*src=)/);
});

test("the page's files are served, and not sent twice", async () => {
  const paths = (await gateway.request("GET", "/console/")).text.match(/\/console\/assets\/[\w.]+/g) ?? [];
  expect(paths).toHaveLength(3);

  for (const path of paths) {
    const { status, headers } = await gateway.request("GET", path);
    const again = await gateway.request("GET", path, undefined, {
      headers: { "if-none-match": `${headers.get("etag")}` },
    });
    expect([status, again.status]).toEqual([200, 304]);
  }
  expect((await gateway.request("GET", "/console/assets/other.js")).status).toBe(404);
});

test("the console's example events are accepted, and its example replies block them", async () => {
  const tenant = await gateway.tenant();
  const blocks = new Map(EVENTS.map((row) => [row.name, exampleBlock(row)]));
  const { handler } = await startReceiver(({ headers }: Received) => blocks.get(`${headers["hookyard-event"]}`));
  for (const [event, block] of blocks) if (block) await tenant.hook({ event, mode: "blocking", handler });

  const traces = await Promise.all(
    EVENTS.map(async (row) => tenant.trace(await tenant.send(row.name, examplePayload(row)))),
  );
  for (const { event, verdict, byFailure } of traces) {
    expect([event, verdict, byFailure ?? false]).toEqual([event, blocks.get(event) ? "block" : "none", false]);
  }
});

test("a sign-in ticket is no key, and gives nothing once altered or ten minutes old", async ({ onTestFinished }) => {
  const redeem = (at: TestGateway, key: string) => at.request("POST", "/v1/tickets/redeem", undefined, { key });
  const past = await startGateway({ workersDir: workersWithClock(-10 * 60_000) });
  onTestFinished(past.stop);
  const { api, adminKey } = await past.tenant();
  const { ticket } = await api.post("/v1/tickets");

  expect((await redeem(past, ticket)).json).toEqual({ key: adminKey });
  expect(Buffer.from(ticket, "base64url").toString()).not.toContain(adminKey);
  expect((await past.request("GET", "/v1/hooks", undefined, { key: ticket })).status).toBe(401);
  for (const wrong of [ticket.slice(0, -4), "x", adminKey]) expect((await redeem(past, wrong)).status).toBe(401);
  expect((await redeem(gateway, ticket)).text).toContain("another gateway");

  await past.stop();
  const today = await startGateway({ dataDir: past.dataDir });
  onTestFinished(today.stop);
  expect(await redeem(today, ticket)).toMatchObject({ status: 401, text: expect.stringContaining("expired") });
});
