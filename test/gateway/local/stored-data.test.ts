import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { Webhook } from "standardwebhooks";
import { expect, it, onTestFinished } from "vitest";
import { SIGNING_SECRET } from "../../support/deliveries.ts";
import { startGateway } from "../../support/gateway.ts";
import { bash } from "../../support/payloads.ts";
import { startReceiver } from "../../support/receiver.ts";
import { scratchDir } from "../../support/scratch.ts";
import { TestTenant } from "../../support/tenant.ts";

const FIXTURES = fileURLToPath(new URL("../../fixtures", import.meta.url));

it.each(readdirSync(FIXTURES).filter((name) => name.endsWith(".tar.gz")))(
  "opens the data in %s whole",
  async (name) => {
    const dataDir = scratchDir();
    execFileSync("tar", ["-xmzf", join(FIXTURES, name), "-C", dataDir]);
    const { id, adminKey, ingestKey: key, reads } = JSON.parse(readFileSync(join(dataDir, "expected.json"), "utf8"));
    const gateway = await startGateway({ dataDir });
    onTestFinished(gateway.stop);
    const tenant = new TestTenant(gateway.url, id, adminKey);

    expect(await gateway.operator.list("/v1/tenants")).toContainEqual(expect.objectContaining({ id }));
    for (const [path, expected] of Object.entries(reads))
      expect(await tenant.api.get(`/v1/${path}`), path).toMatchObject(expected);

    // What the API does not show has to prove itself: secrets, session state, a device's guard and deliveries' bodies.
    const receiver = await startReceiver();
    const hooks = Object.fromEntries(reads.hooks.data.map((hook) => [hook.name, `/v1/hooks/${hook.id}`]));
    for (const path of [hooks.guard, hooks.audit]) await tenant.api.patch(path, { handler: { url: receiver.url } });

    const trace = await tenant.trace(await tenant.send("PreToolUse", bash("ls", { session_id: "stored" }), { key }));
    expect(trace.hooks).toMatchObject([{ outcome: "answered" }, { skipReason: "once" }]);
    expect(receiver.requests.pop().headers.token).toBe("a stored secret");
    expect((await tenant.send("UserPromptSubmit", undefined, { key })).json.reason).toContain("device offline");

    await tenant.api.post(`${hooks.audit}/resume`);
    const verified = () =>
      receiver.requests.map(({ text, headers }) => new Webhook(SIGNING_SECRET).verify(text, headers).n);
    // The one that was pending needs no resend.
    await expect.poll(verified).toEqual([2]);
    for (const delivery of reads.deliveries.data) await tenant.api.post(`/v1/deliveries/${delivery.id}/resend`);
    await expect.poll(() => new Set(verified())).toEqual(new Set([0, 1, 2]));
  },
);

it("tells a file's changes from edits in a source that was stored without a baseline", async () => {
  const dataDir = scratchDir();
  execFileSync("tar", ["-xmzf", join(FIXTURES, "format-1.tar.gz"), "-C", dataDir]);
  const { id, adminKey, reads } = JSON.parse(readFileSync(join(dataDir, "expected.json"), "utf8"));
  const gateway = await startGateway({ dataDir });
  onTestFinished(gateway.stop);
  const tenant = new TestTenant(gateway.url, id, adminKey);
  const path = `/v1/hooks/${reads.hooks.data[0].id}`;
  await tenant.api.patch(path, { onFailure: "block", handler: { command: "make strict" } });

  const hooks = { Stop: [{ hooks: [{ type: "command", command: "make check", timeout: 5 }] }] };
  await tenant.request("POST", "/v1/hooks/import?source=team", { hooks });
  expect(await tenant.api.get(path)).toMatchObject({
    onFailure: "block",
    timeoutMs: 5000,
    handler: { command: "make strict" },
  });
});
