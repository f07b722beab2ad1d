import { describe, it } from "vitest";
import { runCli } from "../../support/cli.ts";
import { sharedGateway } from "../../support/gateway.ts";
import { until } from "../../support/wait.ts";

const gateway = sharedGateway();

const inMs = (ms) => new Date(Date.now() + ms).toISOString();
const make = async (tenant, maker, input) => (await tenant.request("POST", "/v1/keys", input, maker)).json;
const statusOf = async (tenant, { key }) => (await tenant.request("GET", "/v1/whoami", undefined, { key })).status;

describe.concurrent("a key that expires", () => {
  it("is refused from then on, with its sign-ins, and says why", async ({ expect }) => {
    const tenant = await gateway.tenant();
    const lasting = await make(tenant, {}, { scope: "admin", expiresAt: "2099-01-01T02:00:00+02:00" });
    expect(lasting.expiresAt).toBe("2099-01-01T00:00:00.000Z");
    expect(await statusOf(tenant, lasting)).toBe(200);

    const brief = await make(tenant, {}, { scope: "admin", expiresAt: inMs(5000) });
    const signIn = (await tenant.request("POST", "/v1/sign-ins", {}, brief)).json;
    const refusal = await until(async () => {
      const { text } = await tenant.send("PreToolUse", undefined, brief);
      return text;
    });
    expect(refusal).toContain(`The key expired at ${brief.expiresAt}`);
    expect(await statusOf(tenant, brief)).toBe(401);
    expect(await statusOf(tenant, signIn)).toBe(401);

    // An admin key that has expired cannot take the place of the last one that works.
    const [first] = await tenant.api.list("/v1/keys");
    await tenant.api.delete(`/v1/keys/${lasting.id}`);
    expect((await tenant.request("DELETE", `/v1/keys/${first.id}`)).status).toBe(409);
  });

  it("cannot be made with a time that has passed", async ({ expect }) => {
    const { error } = await make(await gateway.tenant(), {}, { scope: "ingest", expiresAt: inMs(-1000) });
    expect(JSON.stringify(error)).toContain("This time has passed");
  });
});

it.concurrent("shows when a key was last used, and does not note each event", async ({ expect }) => {
  const tenant = await gateway.tenant();
  const made = await make(tenant, {}, { scope: "ingest" });
  const lastUse = async () => (await tenant.api.list("/v1/keys")).find(({ id }) => id === made.id).lastUsedAt;
  expect(await lastUse()).toBeUndefined();

  await tenant.send("PreToolUse", undefined, made);
  const first = await lastUse();
  expect(first >= made.createdAt).toBe(true);

  // `whoami` shows what is on the disk.
  const stored = await until(
    async () => (await tenant.request("GET", "/v1/whoami", undefined, made)).json.key.lastUsedAt,
  );
  await tenant.send("PreToolUse", undefined, made);
  await tenant.send("Stop", undefined, made);
  expect(await lastUse()).toBe(stored);
});

describe.concurrent("what a revoked admin key made", () => {
  it("is found and revoked, also past a key that has gone", async ({ expect }) => {
    const tenant = await gateway.tenant();
    const leaked = await make(tenant, {}, { scope: "admin" });
    const child = await make(tenant, leaked, { scope: "ingest" });
    const between = await make(tenant, leaked, { scope: "admin" });
    const signIn = (await tenant.request("POST", "/v1/sign-ins", {}, between)).json;
    const grandchild = await make(tenant, signIn, { scope: "admin" });
    const unrelated = await make(tenant, {}, { scope: "ingest" });
    await Promise.all([between, leaked].map(({ id }) => tenant.api.delete(`/v1/keys/${id}`)));

    const found = await tenant.api.list("/v1/keys", { createdBy: leaked.id });
    expect(found.map(({ id, createdBy }) => [id, createdBy])).toEqual([
      [child.id, leaked.id],
      [grandchild.id, between.id],
    ]);

    const { revoked } = await tenant.api.post(`/v1/keys/${leaked.id}/revoke-made`);
    expect(revoked.sort()).toEqual([child.id, grandchild.id]);
    expect(await Promise.all([child, grandchild, unrelated].map((key) => statusOf(tenant, key)))).toEqual([
      401, 401, 200,
    ]);
  });

  it("does not include the key that replaced it and asks, or what that made", async ({ expect }) => {
    const tenant = await gateway.tenant();
    const [old] = await tenant.api.list("/v1/keys");
    const stray = await make(tenant, {}, { scope: "ingest" });
    const successor = await make(tenant, {}, { scope: "admin" });
    const fresh = await make(tenant, successor, { scope: "ingest" });

    const { json } = await tenant.request("POST", `/v1/keys/${old.id}/revoke-made`, undefined, successor);
    expect(json.revoked).toEqual([stray.id]);
    expect(await statusOf(tenant, fresh)).toBe(200);
  });
});

it.concurrent("a viewer reads traces, deliveries and hooks, and its sign-in is no stronger", async ({ expect }) => {
  const tenant = await gateway.tenant();
  const hook = await tenant.hook({ handler: { type: "rule", runs: ["rm"] } });
  const trace = await tenant.trace(await tenant.send("PreToolUse"));
  const viewer = await make(tenant, {}, { scope: "viewer" });
  const signIn = (await tenant.request("POST", "/v1/sign-ins", {}, viewer)).json;

  for (const caller of [viewer, signIn]) {
    const status = async (method, path, body?) => (await tenant.request(method, path, body, caller)).status;
    for (const path of [`traces/${trace.id}`, "deliveries", `hooks/${hook.id}`, "devices"]) {
      expect([path, await status("GET", `/v1/${path}`)]).toEqual([path, 200]);
    }
    expect(await status("PATCH", `/v1/hooks/${hook.id}`, { enabled: false })).toBe(403);
    expect(await status("POST", "/v1/keys", { scope: "viewer" })).toBe(403);
  }
});

it.concurrent("the CLI makes a key that expires, and says how to end what a revoked key made", async ({ expect }) => {
  const tenant = await gateway.tenant();
  const keys = (args, key = tenant.adminKey) =>
    runCli(["keys", ...args], { env: { HOOKYARD_URL: tenant.url, HOOKYARD_KEY: key } });
  const leaked = await make(tenant, {}, { scope: "admin", name: "leaked" });
  const made = JSON.parse((await keys(["create", "viewer", "--expires", "30d", "--json"], leaked.key)).stdout);
  expect(Math.round((Date.parse(made.expiresAt) - Date.now()) / 86_400_000)).toBe(30);
  expect((await keys(["create", "viewer", "--expires", "soon"])).stderr).toContain("such as 12h");

  expect((await keys(["revoke", "leaked"])).stderr).toContain(`hookyard keys revoke ${leaked.id} --with-made`);
  expect((await keys(["list", "--made-by", leaked.id])).stdout).toContain(made.id);
  await keys(["revoke", leaked.id, "--with-made"]);
  expect(await statusOf(tenant, made)).toBe(401);
});
