import { describe, expect, it, type TestContext } from "vitest";
import { Api } from "../../../client/base/api.ts";
import { downloadPublication } from "../../../client/base/pieces.ts";
import { digestOfWhatRuns } from "../../../shared/protocol/approval.ts";
import { digestOfPiece } from "../../../shared/protocol/publication.ts";
import { signed } from "../../../shared/protocol/publisher.ts";
import { sharedGateway } from "../../support/gateway.ts";
import { denying, GUARD, policyFolder, publisherOf, trustingDevice } from "../../support/policy-folder.ts";
import { dishonestGateway } from "./dishonest-gateway.ts";

const FORGED_SCRIPT = denying("forged");
const hookWith = (command: string) => ({ name: "guard", event: "PreToolUse", handler: { type: "command", command } });

/** A device that runs the version which says "first", and whose gateway then turns dishonest. */
async function setUp(context: TestContext) {
  const tenant = await sharedGateway().tenant();
  const [admin, folder, gateway] = [publisherOf(tenant), policyFolder("first"), await dishonestGateway(tenant.url)];
  context.onTestFinished(gateway.close);
  const apply = async (words: string) => {
    folder.write("guard.sh", denying(words));
    const { version } = await admin.run("apply", folder.dir);
    const [{ digest }] = await tenant.api.list("/v1/folders");
    const publication = await downloadPublication(new Api(tenant.api.profile), digest);
    return { version, digest, publication };
  };
  const first = await apply("first");
  const device = await trustingDevice(context, tenant, admin, { url: gateway.url });
  await device.comesToSay("first");

  /** Points the folder's hook at a publication, in the policy and then in a call through the lease. */
  const offer = async (digest: string, { command = GUARD.command, ...members } = {}) => {
    const { handler } = hookWith(command);
    const status = await gateway.announce((policy) => ({
      ...policy,
      ...members,
      hooks: policy.hooks.map((hook) => ({ ...hook, handler, origin: { ...hook.origin, publication: digest } })),
    }));
    const called = await gateway.call({
      kind: "tenant",
      definition: hookWith(command),
      published: { name: "team", digest },
    });
    return {
      ...status,
      judged: /first|second|third|forged|$/.exec(await device.says())[0],
      called: called.stderr?.trim() ?? called.cause,
    };
  };
  return { tenant, admin, gateway, device, first, apply, offer };
}

describe.concurrent("a dishonest gateway", () => {
  it("cannot alter a file, and the last good version outlasts a restart", async (context) => {
    const { gateway, device, first, apply, offer } = await setUp(context);
    const second = await apply("second");
    gateway.asked.length = 0;
    gateway.pieces.set(digestOfPiece(Buffer.from(denying("second"))), Buffer.from(FORGED_SCRIPT));
    expect(await offer(second.digest)).toMatchObject({
      judged: "first",
      called: "first",
      policyVersion: first.version,
      policyFault: expect.stringContaining("a file that was altered"),
    });
    await device.restart();
    expect(await device.says()).toContain("first");
    // The restart begins another download, which has to end before the file is mended.
    expect(await offer(second.digest)).toMatchObject({ judged: "first", called: "first" });

    gateway.pieces.clear();
    const mended = await offer(second.digest);
    expect(mended).toMatchObject({ judged: "second", called: "second", policyVersion: second.version });
    expect(mended.policyFault).toBeUndefined();
    // The manifest has not changed, so it is not fetched again.
    expect(new Set(gateway.asked)).toEqual(new Set([second.digest, digestOfPiece(Buffer.from(denying("second")))]));
  });

  it("cannot alter a hook's command, or pass it off as one that needs no signature", async (context) => {
    const { gateway, device, first, offer } = await setUp(context);
    expect(await offer(first.digest, { command: FORGED_SCRIPT })).toMatchObject({
      judged: "first",
      called: "not_trusted",
      policyFault: expect.stringContaining("did not sign"),
    });

    const definition = hookWith(FORGED_SCRIPT);
    await gateway.announce((policy) => ({
      ...policy,
      hooks: [{ ...definition, id: "hook", origin: { kind: "api" } }],
    }));
    expect(await device.says()).toMatch(/not trusted/);
    expect(await gateway.call({ kind: "tenant", definition })).toMatchObject({ cause: "not_trusted" });
  });

  it("cannot alter a publication, swap its publisher, or bring another tenant's or folder's", async (context) => {
    const { tenant, admin, gateway, first, offer } = await setUp(context);
    const forger = publisherOf(tenant);
    const { signature, ...statement } = first.publication;
    const files = [{ path: "guard.sh", executable: false, pieces: [gateway.store(FORGED_SCRIPT)] }];
    const forged = { ...statement, sequence: 2, files };
    const publishers = [{ fingerprint: forger.fingerprint, name: "forger" }];
    const list = { kind: "publishers", tenantId: tenant.id, sequence: 2, publishers };
    const publisherLists = [
      signed(list, forger.key),
      { ...list, signature: signed({ ...list, publishers: [] }, admin.key).signature },
      signed({ ...list, tenantId: "tnt_other" }, admin.key),
    ];

    for (const [fault, publication] of [
      ["does not fit", { ...forged, signature }],
      ["does not fit", { ...statement, commands: [digestOfWhatRuns(hookWith(FORGED_SCRIPT))], signature }],
      ["does not trust", signed(forged, forger.key)],
      ["does not fit", signed({ ...forged, tenantId: "tnt_other" }, admin.key)],
      ["does not fit", signed({ ...forged, name: "other" }, admin.key)],
      ["not a publication", signed({ ...forged, files: [{ ...files[0], path: "../guard.sh" }] }, admin.key)],
    ]) {
      expect(await offer(gateway.store(publication), { publisherLists })).toMatchObject({
        judged: "first",
        called: "first",
        policyFault: expect.stringContaining(fault),
      });
    }
    // Only the signature stood in the way.
    expect(await offer(gateway.store(signed(forged, admin.key)))).toMatchObject({ judged: "forged", called: "forged" });
  });

  it("cannot bring back a version from before the last but one", async (context) => {
    const { first, apply, offer } = await setUp(context);
    await apply("second");
    const third = await apply("third");
    expect(await offer(third.digest)).toMatchObject({ judged: "third" });
    expect(await offer(first.digest)).toMatchObject({
      judged: "third",
      called: "third",
      policyFault: expect.stringContaining("old version"),
    });
  });

  it("cannot bring back a publisher who was withdrawn", async (context) => {
    const { tenant, admin, gateway, first, offer } = await setUp(context);
    const leaver = publisherOf(tenant);
    await admin.run("publishers", "add", leaver.fingerprint, "leaver");
    const { lists: publisherLists } = await tenant.api.get("/v1/publishers");
    await admin.run("publishers", "withdraw", "leaver");
    await gateway.announce();

    const { signature: _, ...statement } = first.publication;
    const files = [{ path: "guard.sh", executable: false, pieces: [gateway.store(FORGED_SCRIPT)] }];
    const digest = gateway.store(signed({ ...statement, sequence: 2, files }, leaver.key));
    expect(await offer(digest, { publisherLists })).toMatchObject({ judged: "first", called: "first" });
  });
});
