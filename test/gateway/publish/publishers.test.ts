import { describe, expect, it } from "vitest";
import { signed } from "../../../shared/protocol/publisher.ts";
import { runCli } from "../../support/cli.ts";
import { sharedGateway } from "../../support/gateway.ts";
import { denying, policyFolder, publisherOf, trustingDevice } from "../../support/policy-folder.ts";
import { until } from "../../support/wait.ts";

async function setUp() {
  const tenant = await sharedGateway().tenant();
  const [admin, other, folder] = [publisherOf(tenant), publisherOf(tenant), policyFolder("first")];
  await admin.run("apply", folder.dir);
  folder.write("guard.sh", denying("second"));
  return { tenant, admin, other, folder };
}

describe.concurrent("publishers", () => {
  it("lets CI publish once a publisher has added its key, and not after its withdrawal", async (context) => {
    const { tenant, admin, folder } = await setUp();
    const device = await trustingDevice(context, tenant, admin);
    const { key, fingerprint } = JSON.parse((await runCli(["publishers", "key", "--new", "--json"])).stdout);
    const applyInCi = () => tenant.cli(["apply", folder.dir], { env: { HOOKYARD_PUBLISHER_KEY: key } });
    expect((await applyInCi()).stderr).toContain(`hookyard publishers add ${fingerprint} NAME`);

    await admin.run("publishers", "add", fingerprint, "ci");
    expect((await applyInCi()).code).toBe(0);
    await device.comesToSay("second");

    expect((await admin.cli("publishers", "withdraw", "ci")).stderr).toContain('Apply "team" again');
    expect(await admin.run("publishers", "list")).toMatchObject([{ fingerprint: admin.fingerprint }]);
    expect((await applyInCi()).code).toBe(1);
    expect(await device.says()).toContain("second");

    // Nothing has changed but the signature, which a machine that joins now needs.
    expect(await admin.run("apply", folder.dir)).toMatchObject({ publisher: admin.fingerprint, files: [] });
    await (await trustingDevice(context, tenant, admin, { name: "new" })).comesToSay("second");
  });

  it("takes no list from an admin who is not a publisher", async () => {
    const { tenant, other } = await setUp();
    const publishers = [{ fingerprint: other.fingerprint, name: "other" }];
    const list = signed({ kind: "publishers", tenantId: tenant.id, sequence: 2, publishers }, other.key);
    expect((await tenant.request("POST", "/v1/publishers", list)).status).toBe(403);
    expect((await tenant.request("POST", "/v1/publishers", { ...list, sequence: 3 })).status).toBe(422);
  });

  it("makes no invite whose machines would refuse the policy", async (context) => {
    const { tenant, admin, other } = await setUp();
    expect((await other.cli("invite", "dev")).stderr).toContain("--publisher");
    await admin.run("publishers", "add", other.fingerprint, "other");
    expect((await other.cli("invite", "dev")).stderr).toContain("publishers confirm");

    expect(await other.cli("publishers", "confirm")).toMatchObject({
      code: 1,
      stderr: expect.stringContaining(admin.fingerprint),
    });
    await other.run("publishers", "confirm", "--yes");
    expect(await other.run("invite", "dev")).toMatchObject({ publisher: other.fingerprint });
    await (await trustingDevice(context, tenant, other)).comesToSay("first");
  });

  it("starts over after a lost key, which no machine follows by itself", async (context) => {
    const { tenant, admin, other, folder } = await setUp();
    const device = await trustingDevice(context, tenant, admin);
    await device.comesToSay("first");
    await other.run("publishers", "reset", "--yes");
    await other.run("apply", folder.dir);
    await device.program.waitFor(/a publisher whom this machine does not trust/);
    await until(async () => (await device.owner.status()).coverage === "failing", "the device's report");
    expect(await device.says()).toContain("first");

    // The rest of the policy still arrives.
    await tenant.hook({ handler: { type: "rule", contains: ".", reason: "a later rule" } });
    await device.comesToSay("a later rule");
    expect(await device.says()).toContain("first");
  });
});
