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
  const paths = (await gateway.request("GET", "/console/")).text.match(/\/console\/assets\/[^"]+/g) ?? [];
  expect(paths).toHaveLength(3);

  for (const path of paths) {
    const { status, headers } = await gateway.request("GET", path);
    const again = await gateway.request("GET", path, undefined, {
      headers: { "if-none-match": `${headers.get("etag")}` },
    });
    expect([status, again.status]).toEqual([200, 304]);
    const ofAnotherBuild = await gateway.request("GET", `${path}0`);
    expect(headers.get("cache-control")).toContain("immutable");
    expect(ofAnotherBuild.headers.get("cache-control")).toBe("no-cache");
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

test("a ticket is no key, and gives one sign-in, within ten minutes", async ({ onTestFinished }) => {
  const redeem = (at: TestGateway, key: string) => at.request("POST", "/v1/tickets/redeem", undefined, { key });
  const whoami = (at: TestGateway, key: string) => at.request("GET", "/v1/whoami", undefined, { key });
  const past = await startGateway({ workersDir: workersWithClock(-12 * 60 * 60_000) });
  onTestFinished(past.stop);
  const { api, adminKey } = await past.tenant();
  const [{ ticket }, unused] = await Promise.all([api.post("/v1/tickets"), api.post("/v1/tickets")]);
  const remembered = await api.post("/v1/sign-ins", { remember: true });

  expect((await whoami(past, ticket)).status).toBe(401);
  for (const wrong of [ticket.slice(0, -4), "x", adminKey, remembered.key]) {
    expect((await redeem(past, wrong)).status).toBe(401);
  }
  expect((await redeem(gateway, ticket)).text).toContain("another gateway");

  const tries = await Promise.all([1, 2, 3].map(() => redeem(past, ticket)));
  expect(tries.map(({ status }) => status).sort()).toEqual([200, 401, 401]);
  const { key } = tries.find(({ status }) => status === 200)?.json ?? {};
  expect(key).not.toBe(adminKey);
  expect((await whoami(past, key)).json).toEqual(await api.get("/v1/whoami"));

  await past.stop();
  const today = await startGateway({ dataDir: past.dataDir });
  onTestFinished(today.stop);
  expect(await redeem(today, unused.ticket)).toMatchObject({ status: 401, text: expect.stringContaining("expired") });
  expect([(await whoami(today, key)).status, (await whoami(today, remembered.key)).status]).toEqual([401, 200]);
});

test("the CLI repeats an add safely, adds only a new secret, and shows what changed in a hook", async () => {
  const tenant = await gateway.tenant();
  const handler = '{"type":"http","url":"https://example.com/","headers":{"A":"$TOKEN"},"allowedEnvVars":["TOKEN"]}';
  const add = ["hooks", "add", "name=signs", "event=Stop", `handler=${handler}`, "--idempotency-key", "k"];
  for (const _ of [1, 2]) expect((await tenant.cli(add)).code).toBe(0);
  const { data } = await tenant.api.get("/v1/hooks");
  expect(data).toHaveLength(1);

  await tenant.api.patch(`/v1/hooks/${data[0].id}`, { stage: 4 });
  await tenant.api.patch("/v1/settings", { disableAllHooks: true });
  const { stdout } = await tenant.cli(["changes", "2", `hooks/${data[0].id}`]);
  expect(stdout).toMatch(/since version 2\.\s+hooks "signs" changed\s+\+ stage: 4\s*$/);

  const set = () => tenant.cli(["secrets", "set", "TOKEN", "--new"], { stdin: "a value" });
  expect((await set()).code).toBe(0);
  expect(await set()).toMatchObject({ code: 1, stderr: expect.stringContaining("already") });
  expect((await tenant.cli(["secrets", "delete", "TOKEN"])).stdout).toContain("still need it: signs");
});
