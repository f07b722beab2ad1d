import { describe, it } from "vitest";
import { pager } from "../../support/alerts.ts";
import { sharedGateway } from "../../support/gateway.ts";
import { installedFor } from "../../support/installed-device.ts";
import { bash } from "../../support/payloads.ts";
import { reply, startReceiver } from "../../support/receiver.ts";
import { until } from "../../support/wait.ts";

const gateway = sharedGateway();

async function times(count, send) {
  for (let sent = 0; sent < count; sent++) await send();
}

describe.concurrent("a guard that keeps failing", () => {
  it.for(["gateway", "device"])(
    "alerts with no rule set, and tells of its recovery: the %s judges",
    async (judge, context) => {
      const tenant = await gateway.tenant();
      const { heard, all } = await pager(tenant);
      const guard = await startReceiver(reply.status(500));
      const { id } = await tenant.hook({ name: "scanner", handler: guard.handler });
      const sender = judge === "device" ? (await installedFor(context, tenant)).device : tenant;

      await times(4, () => sender.send("PreToolUse"));
      context.expect((await tenant.trace(await sender.send("PreToolUse"))).judgedBy).toBe(judge);
      const alert = { rule: "failing-guard", severity: "critical", hook_id: id, hook_name: "scanner" };
      context.expect(await heard("hook_failures")).toMatchObject({ ...alert, count: 5 });

      await times(16, () => sender.send("PreToolUse"));
      guard.answer(undefined);
      await sender.send("PreToolUse");
      context.expect(await heard("hook_failures", "resolved")).toMatchObject(alert);
      context.expect(all().filter(({ alert }) => alert === "hook_failures")).toHaveLength(2);
    },
  );

  it("is not one that fails now and then, or in shadow mode", async ({ expect }) => {
    const tenant = await gateway.tenant();
    const { heard } = await pager(tenant);
    const failure = reply.status(500);
    const flaky = await startReceiver(reply.inTurn(failure, failure, failure, failure, "", failure));
    await tenant.hook({ name: "flaky", handler: flaky.handler });
    await tenant.hook({ name: "trial", mode: "shadow", handler: (await startReceiver(failure)).handler });
    await tenant.api.put("/v1/alert-rules/any", { metric: "failures", threshold: 8 });

    await times(9, () => tenant.send("PreToolUse"));
    await heard("hook_failures");
    expect(await tenant.api.list("/v1/alerts")).toMatchObject([{ rule: "any", hookName: "flaky", count: 8 }]);
  });
});

describe.concurrent("an alert rule", () => {
  it("counts one hook's blocks up to its threshold, and ends its alert when it is deleted", async ({ expect }) => {
    const tenant = await gateway.tenant();
    const { heard } = await pager(tenant);
    for (const name of ["rm", "dd"]) await tenant.hook({ name, handler: { type: "rule", runs: [name] } });
    await tenant.cli(["alerts", "set", "burst", "hook=rm", "metric=blocks", "threshold=3", "severity=info"]);
    await tenant.api.put("/v1/alert-rules/higher", { metric: "blocks", threshold: 4 });

    await times(3, () => Promise.all(["rm x", "dd"].map((line) => tenant.send("PreToolUse", bash(line)))));
    expect(await heard("hook_blocks")).toMatchObject({ rule: "burst", hook_name: "rm", severity: "info", count: 3 });
    expect(await tenant.api.list("/v1/alerts")).toHaveLength(1);
    expect((await tenant.cli(["alerts"])).stdout).toContain('"rm" has blocked 3 times within 10 minutes');

    await tenant.cli(["alerts", "remove", "burst"]);
    expect(await heard("hook_blocks", "resolved")).toMatchObject({ rule: "burst", severity: "info" });
  });

  it("can name the pre-processor, which fails open", async ({ expect }) => {
    const tenant = await gateway.tenant();
    const { heard } = await pager(tenant);
    const hook = "Inbound pre-processor";
    await tenant.api.put("/v1/inbound", {
      preprocessor: { handler: (await startReceiver(reply.status(500))).handler },
    });
    await tenant.api.put("/v1/alert-rules/mail", { hook, metric: "failures", threshold: 1 });

    await tenant.send("on_inbound_message", { source: "email", body: "Hi" });
    expect(await heard("hook_failures")).toMatchObject({ rule: "mail", hook_name: hook });
  });

  it("sees what happened before it was set, and ends when its hook is switched off", async () => {
    const tenant = await gateway.tenant();
    const { id } = await tenant.hook({ handler: { type: "rule", runs: ["rm"] } });
    await tenant.trace(await tenant.send("PreToolUse", bash("rm x")));
    const open = async (count) => (await tenant.api.list("/v1/alerts")).length === count;

    await tenant.api.put("/v1/alert-rules/late", { metric: "blocks", threshold: 1 });
    await until(() => open(1));
    await tenant.api.patch(`/v1/hooks/${id}`, { enabled: false });
    await until(() => open(0));
  });

  it("can replace the default one, which comes back when it is deleted", async ({ expect }) => {
    const tenant = await gateway.tenant();
    const [original] = await tenant.api.list("/v1/alert-rules");
    expect((await tenant.request("DELETE", "/v1/alert-rules/failing-guard")).status).toBe(409);

    await tenant.cli(["alerts", "set", "failing-guard", "enabled=false"]);
    expect(await tenant.api.list("/v1/alert-rules")).toEqual([{ ...original, enabled: false, isDefault: false }]);
    await tenant.api.delete("/v1/alert-rules/failing-guard");
    expect(await tenant.api.list("/v1/alert-rules")).toEqual([original]);
  });

  it.for([
    ["a", { hook: "misspelt" }, 'There is no hook \\"misspelt'],
    ["a", { windowMinutes: 61 }, "windowMinutes"],
    ["a", { threshold: 0 }, "threshold"],
    ["__proto__", {}, "letter or digit"],
  ] as const)("is refused as %s with %o", async ([name, fields, cause], { expect }) => {
    const tenant = await gateway.tenant();
    const { status, text } = await tenant.request("PUT", `/v1/alert-rules/${name}`, {
      metric: "blocks",
      threshold: 1,
      ...fields,
    });
    expect([status, text]).toEqual([422, expect.stringContaining(cause)]);
  });
});
