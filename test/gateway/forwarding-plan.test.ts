import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import type { ForwardingPlan } from "../../shared/protocol/claude-code.ts";
import type { HookDefinition } from "../../shared/protocol/hook.ts";
import { HANDLER, userWith } from "../support/claude-user.ts";
import { deviceFor, hooksOn } from "../support/device.ts";
import { fire } from "../support/forwarders.ts";
import { sharedGateway } from "../support/gateway.ts";
import { scratchDir } from "../support/scratch.ts";
import { until } from "../support/wait.ts";

describe.concurrent("the forwarding plan", () => {
  const planFor = async (...hooks: Partial<HookDefinition>[]) => {
    const tenant = await sharedGateway().tenant();
    for (const hook of hooks) await tenant.hook({ handler: HANDLER, ...hook });
    const plan = await tenant.api.get<ForwardingPlan>("/v1/claude-code/forwarders");
    return {
      ...plan,
      optional: plan.events.map(({ event }) => event).filter((event) => /Worktree|Display/.test(event)),
      closed: plan.events.flatMap(({ event, closed }) => (closed ? [event] : [])),
    };
  };

  it("has every event but three, and is the same after an ordinary hook is added", async () => {
    const [empty, ordinary] = [await planFor(), await planFor({}, { event: "UserPromptSubmit" }, { event: "Stop" })];
    expect(empty).toMatchObject({ optional: [], closed: [], events: { length: 32 } });
    expect(ordinary.digest).toBe(empty.digest);
  });

  it("forwards worktree events only to hooks that do the job", async () => {
    const observed = await planFor({ event: "WorktreeCreate", mode: "non-blocking" }, { event: "WorktreeRemove" });
    expect(observed).toMatchObject({ optional: [], unreachable: { length: 2 } });
    expect((await planFor({ event: "WorktreeCreate" })).optional).toEqual(["WorktreeCreate"]);
    expect((await planFor({ event: "WorktreeCreate", project: "/srv/shop" })).optional).toEqual([]);
  });

  it("leaves worktrees to the client for one project's local hook, and in the cloud", async (context) => {
    const files = { ".claude/settings.local.json": { hooks: hooksOn("WorktreeCreate", "make-tree") } };
    const { tenant, device } = await deviceFor(context, { files });
    const { json } = await tenant.request("GET", "/v1/claude-code/forwarders", undefined, { key: device.ingestKey });
    expect((await device.status()).hooks).toHaveLength(1);
    expect(JSON.stringify(json)).not.toContain("Worktree");

    await tenant.hook({ event: "WorktreeCreate", handler: HANDLER });
    const cwd = scratchDir();
    await tenant.cli(["install", "claude-code", "--cloud"], { cwd });
    expect(readFileSync(join(cwd, ".claude/settings.json"), "utf8")).not.toContain("Worktree");
  });

  it("closes a gate only for a hook that is on, blocking and fail-closed", async () => {
    const onFailure = "block";
    const { closed } = await planFor(
      { event: "UserPromptSubmit", onFailure },
      { event: "PreCompact", onFailure, enabled: false },
      { event: "TaskCreated", onFailure, mode: "shadow" },
      { event: "Stop", onFailure },
    );
    expect(closed).toEqual(["UserPromptSubmit"]);
  });

  it.each(["admin", "ingest"])(
    "reaches a machine that was installed with an %s key, change after change",
    async (scope) => {
      const { tenant, home, run, read } = await userWith("{ }");
      await run(["install", "claude-code"], scope === "ingest" ? { HOOKYARD_KEY: await tenant.key("ingest") } : {});
      await fire(home, "SessionStart");

      for (const [index, event] of ["PreToolUse", "UserPromptSubmit", "PreCompact"].entries()) {
        await tenant.hook({ event, onFailure: "block", handler: HANDLER });
        const isClosed = () => read().match(/onFailure/g)?.length === index + 1;
        // The write waits for a device that holds the policy. One that only relays has to ask.
        if (scope === "admin") expect(isClosed()).toBe(true);
        else await until(isClosed, `a closed ${event}`);
      }
      await run(["uninstall"]);
      expect(read()).toBe("{ }");
    },
  );

  it("waits for all of an event's stages", async () => {
    const event = "UserPromptSubmit";
    const { events } = await planFor({ event }, { event, timeoutMs: 10_000 }, { event, stage: 1, timeoutMs: 20_000 });
    expect(events.find((each) => each.event === event)?.timeoutSeconds).toBe(52);
  });
});
