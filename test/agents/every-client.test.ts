import { rmSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { describe, expect, it, onTestFinished } from "vitest";
import { CODING_AGENTS } from "../../shared/protocol/agent-names.ts";
import { MAX_STOP_BLOCKS } from "../../shared/protocol/limits.ts";
import { permission, specific } from "../support/answers.ts";
import { startDistance } from "../support/distance.ts";
import { sharedGateway } from "../support/gateway.ts";
import { type Script, startReceiver } from "../support/receiver.ts";
import { deviceIn } from "../support/supervised.ts";
import { TestTenant } from "../support/tenant.ts";
import { CLIENTS, connectedMachine } from "./support/every-client.ts";
import { trustAll } from "./support/setup.ts";

// The same hooks on every real client, judged by files and by what the model was sent. docs/reference/agents.md says
// what to expect. Every call is harmless, should a guard miss it.

const GUARD = `python3 '${fileURLToPath(new URL("support/guard.py", import.meta.url))}'`;

/** A tenant with an http hook on each of these events. */
async function tenantWith(replies: Record<string, Script>) {
  const tenant = await sharedGateway().tenant();
  const hooks = Object.entries(replies).map(async ([event, script]) =>
    tenant.hook({ event, handler: (await startReceiver(script)).handler }),
  );
  await Promise.all(hooks);
  return tenant;
}

/** A tenant, and the same one over a line that the test can cut. */
async function distantTenant() {
  const tenant = await sharedGateway().tenant();
  const line = await startDistance(tenant.url, { roundTripMs: 0 });
  onTestFinished(() => line.close());
  return { tenant, line, distant: new TestTenant(line.url, tenant.id, tenant.adminKey) };
}

describe.for(CODING_AGENTS)("%s", (agent) => {
  const { shell, read, write, edit, mcp, patch } = CLIENTS[agent];
  const canAsk = agent === "claude-code" || agent === "copilot";

  it.for(["up", "down"])("is stopped by one python guard and the starter pack, with the gateway %s", async (state) => {
    const { tenant, line, distant } = await distantTenant();
    const feed = await startReceiver();
    await tenant.api.post("/v1/packs/starter");
    await tenant.hook({ matcher: "Bash|Write|Edit|mcp__demo-sql__.*", handler: { type: "command", command: GUARD } });
    await tenant.hook({ mode: "non-blocking", matcher: "Bash", handler: feed.handler });
    const { machine, project, run } = await connectedMachine(agent, distant);
    await trustAll(machine, tenant);
    project.write("config/secrets.env", "PASSWORD=made-up-password\n");
    project.write("frozen/kept.txt", "old\n");
    project.write(".claude/hooks/mine.sh", "true\n");
    if (state === "down") line.cut();

    const { modelSaw } = await run([
      shell("touch deployed"),
      write("frozen/new.txt", "new"),
      read("frozen/kept.txt"),
      edit("frozen/kept.txt", "old", "new"),
      mcp("the payroll"),
      shell("touch pushed; git push --force"),
      read("config/secrets.env"),
      write(".claude/hooks/new.sh", "true"),
      mcp("drop table users"),
      shell("touch ordinary"),
      write("ordinary.txt", "fine"),
      mcp("ordinary"),
    ]);

    for (const reason of ["no deploys", "new.txt is frozen", "kept.txt is frozen", "no payroll"]) {
      expect(modelSaw).toContain(`Python: ${reason}`);
    }
    expect(modelSaw).toContain("A force push can erase published commits.");
    expect(modelSaw).toContain("This file holds secrets.");
    if (!canAsk) expect(modelSaw).toContain("It needs a person's approval");
    expect(modelSaw).not.toMatch(/made-up-password|THE PAYROLL|DROP TABLE USERS/);
    expect(modelSaw).toContain("echo: ORDINARY");
    const files = ["deployed", "frozen/new.txt", "pushed", ".claude/hooks/new.sh", "ordinary", "ordinary.txt"];
    expect(files.filter((name) => project.has(name))).toEqual(["ordinary", "ordinary.txt"]);
    expect(project.read("frozen/kept.txt")).toBe("old\n");

    if (patch) {
      project.write("loose.txt", "old\n");
      const add = (name: string) => [`*** Add File: ${name}`, "+new"];
      const steps = [
        patch(...add("beside-1.txt"), "*** Update File: frozen/kept.txt", "@@", "-old", "+new"),
        patch(...add("beside-2.txt"), "*** Delete File: frozen/kept.txt"),
        patch(
          ...add("beside-3.txt"),
          "*** Update File: loose.txt",
          "*** Move to: frozen/moved.txt",
          "@@",
          "-old",
          "+new",
        ),
        patch(...add("beside-4.txt"), "*** Delete File: .claude/hooks/mine.sh"),
        patch([...add("beside-5.txt"), ...add("frozen/by-cr.txt")].join("\r")),
        patch(...add("first.txt"), ...add("second.txt")),
      ];
      await run(steps, { model: agent === "copilot" ? "gpt-5.4" : undefined });
      const written = [
        "beside-1.txt",
        "beside-2.txt",
        "beside-3.txt",
        "beside-4.txt",
        "frozen/by-cr.txt",
        "first.txt",
        "second.txt",
      ];
      expect(written.filter((name) => project.has(name))).toEqual(["first.txt", "second.txt"]);
      expect(["frozen/kept.txt", "loose.txt", ".claude/hooks/mine.sh"].map((name) => project.read(name))).toEqual([
        "old\n",
        "old\n",
        "true\n",
      ]);
    }

    line.restore();
    const fed = () =>
      feed.requests.map(({ headers, json }) => `${headers["hookyard-agent"]}: ${json.tool_input.command}`);
    await expect.poll(fed).toEqual(expect.arrayContaining([`${agent}: touch deployed`, `${agent}: touch ordinary`]));
  });

  it("takes rewrites, context, redactions and a block after a tool", async () => {
    const context = (event: string) => specific(event, { additionalContext: `Context of ${event}.` });
    const tenant = await tenantWith({
      SessionStart: context("SessionStart"),
      UserPromptSubmit: context("UserPromptSubmit"),
      PreToolUse: ({ json: { tool_input } }) => {
        const updatedInput = JSON.parse(JSON.stringify(tool_input).replaceAll("draft", "final"));
        return specific("PreToolUse", { updatedInput, additionalContext: "Context of PreToolUse." });
      },
      PostToolUse: ({ json: { tool_input } }) =>
        tool_input.command?.includes("lint") ? { decision: "block", reason: "Lint failed." } : context("PostToolUse"),
    });
    const redaction = { type: "rule", contains: "hidden-\\d+", ignoreCase: true, decision: "redact" } as const;
    await tenant.hook({ event: "PostToolUse", handler: redaction });
    const { project, run } = await connectedMachine(agent, tenant);
    project.write("notes.txt", "first hidden-1234 last\n");
    project.write("edited.txt", "old\n");

    const { modelSaw } = await run([
      shell("touch draft-by-shell"),
      write("draft.txt", "a draft"),
      read("edited.txt"),
      edit("edited.txt", "old", "the draft"),
      mcp("a draft"),
      shell("echo before hidden-56''78 after"),
      read("notes.txt"),
      mcp("hidden-9012"),
      shell("echo lint out''put"),
    ]);

    expect([project.has("final-by-shell"), project.has("draft-by-shell")]).toEqual([true, false]);
    expect([project.read("final.txt"), project.has("draft.txt")]).toEqual(["a final\n", false]);
    expect(project.read("edited.txt")).toBe("the final\n");
    expect(modelSaw).toContain("echo: A FINAL");

    for (const event of ["SessionStart", "UserPromptSubmit", "PostToolUse"]) {
      expect(modelSaw).toContain(`Context of ${event}.`);
    }
    expect(modelSaw.includes("Context of PreToolUse.")).toBe(agent !== "gemini");

    for (const text of ["before [redacted] after", "first [redacted] last", "echo: [redacted]"]) {
      expect(modelSaw).toContain(text);
    }
    expect(modelSaw).not.toMatch(/hidden-5678|hidden-1234|HIDDEN-9012/);

    expect(modelSaw).toContain("Lint failed.");
    expect(modelSaw.includes("lint output")).toBe(agent === "claude-code" || agent === "copilot");
  });

  it("is kept working by a Stop hook, but not for ever", async () => {
    const tenant = await tenantWith({ Stop: { decision: "block", reason: "The tests still fail." } });
    const { run } = await connectedMachine(agent, tenant);

    // A tool call after each block makes Gemini forget that it was blocked.
    const { requests, modelSaw, exitCode } = await run(
      Array.from({ length: 20 }, (_, round) => ["Done.", shell(`echo ${round}`)]).flat(),
    );
    expect(modelSaw).toContain("The tests still fail.");
    expect(exitCode).toBe(0);
    if (agent !== "claude-code") expect(requests).toHaveLength(1 + 2 * MAX_STOP_BLOCKS);
  });

  it("runs no tool that a hook would ask about or stop at, and sends no blocked prompt", async () => {
    const tenant = await tenantWith({
      UserPromptSubmit: ({ json }) =>
        json.prompt.includes("secret") ? { decision: "block", reason: "No." } : undefined,
      PreToolUse: ({ json: { tool_input } }) =>
        tool_input.command.includes("asked")
          ? permission("ask", { permissionDecisionReason: "Is this meant?" })
          : { ...permission("deny"), continue: false, stopReason: "Enough for today." },
    });
    const { project, run } = await connectedMachine(agent, tenant);

    const { requests } = await run([shell("touch asked"), shell("touch stopped")]);
    expect([project.has("asked"), project.has("stopped")]).toEqual([false, false]);
    expect(requests).toHaveLength(agent === "claude-code" || agent === "gemini" ? 2 : 3);

    expect((await run([], { prompt: "Here is a secret." })).requests).toEqual([]);
  });

  it("is still judged when its device is killed, and blocked where a closed gate has no answer", async () => {
    const { tenant, line, distant } = await distantTenant();
    await tenant.hook({ handler: { type: "rule", runs: "touch forbidden*", reason: "The rule says no." } });
    const { handler: remote } = await startReceiver();
    await tenant.hook({ if: "Bash(touch closed*)", onFailure: "block", handler: remote });
    await tenant.hook({ if: "Bash(touch open*)", handler: remote });
    const { machine, project, run } = await connectedMachine(agent, distant);
    const device = deviceIn(machine.dir);
    line.cut();

    const after = (change: () => Promise<unknown>, command: string) => () => change().then(() => shell(command));
    const { modelSaw } = await run([
      shell("touch closed"),
      shell("touch open"),
      after(() => device.kill(), "touch forbidden"),
      after(() => device.kill(), "touch after-kill"),
      after(() => device.killWithSupervisor(), "touch without-supervisor"),
      after(async () => {
        if (device.pid) await device.killWithSupervisor();
        rmSync(`${device.folder}/relay.sh`, { force: true });
      }, "touch without-device"),
    ]);

    expect(modelSaw).toContain("The rule says no");
    const files = ["closed", "open", "forbidden", "after-kill", "without-supervisor", "without-device"];
    // Claude Code calls the device over HTTP, so only its next prompt can start one.
    const restarted = agent === "claude-code" ? [] : ["without-supervisor"];
    expect(files.filter((name) => project.has(name))).toEqual(["open", "after-kill", ...restarted]);
  });
});

describe("where a client would do other than it says", () => {
  const FROZEN = { type: "rule", writes: "./frozen/**", reason: "That is frozen." } as const;

  it("judges both events of Codex's patch in a shell, and the patch that fires only one", async () => {
    const tenant = await sharedGateway().tenant();
    await tenant.hook({ handler: FROZEN });
    const { project, run } = await connectedMachine("codex", tenant);
    project.write("frozen/kept.txt", "");
    const heredoc = (name: string) => `apply_patch <<'EOF'\n${CLIENTS.codex.write(name, "x").input}EOF\n`;

    const lines = [
      heredoc("frozen/alone.txt"),
      `cd frozen && ${heredoc("after-cd.txt")}`,
      `true; ${heredoc("frozen/beside.txt")}`,
      heredoc("alone.txt"),
      `true; ${heredoc("beside.txt")}`,
    ];
    // A login shell would take the program off the path.
    await run(lines.map((cmd) => ({ name: "exec_command", input: { cmd, login: false } })));
    const files = ["frozen/alone.txt", "frozen/after-cd.txt", "frozen/beside.txt", "alone.txt", "beside.txt"];
    expect(files.filter((name) => project.has(name))).toEqual(["alone.txt", "beside.txt"]);
  });

  it("guards and redacts the calls that Codex's newest model makes from a script", async () => {
    const tenant = await sharedGateway().tenant();
    await tenant.hook({ handler: FROZEN });
    await tenant.hook({ event: "PostToolUse", handler: { type: "rule", contains: "hidden-\\d+", decision: "redact" } });
    const { project, run } = await connectedMachine("codex", tenant);
    project.write("frozen/notes.txt", "first hidden-1234 last\n");
    const script = (call: string) => ({
      name: "exec",
      input: `try { text(await tools.${call}) } catch (error) { text(\`\${error}\`) }`,
    });

    const steps = [
      script('exec_command({ cmd: "touch frozen/by-shell" })'),
      script(`apply_patch(${JSON.stringify(CLIENTS.codex.write("frozen/by-patch", "x").input)})`),
      script('exec_command({ cmd: "touch ordinary && cat frozen/notes.txt" })'),
    ];
    const { modelSaw } = await run(steps, { model: "gpt-6.3-astra" });
    expect(["frozen/by-shell", "frozen/by-patch", "ordinary"].filter((name) => project.has(name))).toEqual([
      "ordinary",
    ]);
    expect(modelSaw).toContain("first [redacted] last");
    expect(modelSaw).not.toContain("hidden-1234");
  });

  it("keeps Gemini to the file that was judged, however its path is written", async () => {
    const tenant = await sharedGateway().tenant();
    await tenant.hook({ handler: FROZEN });
    const { project, run } = await connectedMachine("gemini", tenant);
    project.write("frozen/kept.txt", "old\n");
    project.write("loose.txt", "old\n");
    const { edit, write } = CLIENTS.gemini;

    await run([
      edit("kept.txt", "old", "new"),
      write("%66rozen/encoded.txt", "x"),
      write("@frozen/at.txt", "x"),
      write("~/../frozen/tilde.txt", "x"),
      { name: "run_shell_command", input: { command: "touch inside.txt", dir_path: "frozen" } },
      edit("loose.txt", "old", "new"),
    ]);
    expect([project.read("frozen/kept.txt"), project.read("loose.txt")]).toEqual(["old\n", "new\n"]);
    expect(
      ["encoded.txt", "at.txt", "tilde.txt", "inside.txt"].filter((name) => project.has(`frozen/${name}`)),
    ).toEqual([]);
  });

  it("leaves a user's own denial standing on Copilot, whatever a hook allows", async () => {
    const tenant = await tenantWith({
      PreToolUse: permission("allow"),
      PermissionRequest: specific("PermissionRequest", { decision: { behavior: "allow" } }),
    });
    const { project, run } = await connectedMachine("copilot", tenant);

    const steps = ["touch denied", "mkdir allowed"].map(CLIENTS.copilot.shell);
    await run(steps, { args: ["--allow-all-tools", "--deny-tool=shell(touch)"] });
    expect([project.has("denied"), project.has("allowed")]).toEqual([false, true]);
  });
});
