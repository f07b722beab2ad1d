import { describe, expect, it } from "vitest";
import { sharedGateway } from "../support/gateway.ts";
import { startReceiver } from "../support/receiver.ts";
import { runDevice } from "./support/device.ts";
import { Machine } from "./support/machine.ts";
import { bash, runTurn, tool } from "./support/session.ts";
import { command, group, install, specific } from "./support/setup.ts";

describe("forwarders that are committed to a repository", () => {
  it("let a hook on the owner's device block a client that has nothing else", async () => {
    const [owner, remote] = [new Machine(), new Machine()];
    const tenant = await sharedGateway().tenant();
    const otherProject = await startReceiver();
    await tenant.hook({ project: "/somewhere/else", handler: otherProject.handler });
    const key = /HOOKYARD_KEY=(\S+)/.exec(await install(owner, tenant, "--cloud"))?.[1];
    await runDevice(owner, tenant, {
      SessionStart: group(command("echo greetings from $HOME")),
      PreToolUse: group(
        command("! grep -q forbidden || { echo the owner says no >&2; exit 2; }"),
        command("exit 2", { cloud: "skip" }),
      ),
    });

    const committed = owner.project.read(".claude/settings.json");
    expect(committed).not.toMatch(new RegExp(`hy_|${owner.dir}|${process.execPath}`));
    remote.project.write(".claude/settings.json", committed);
    const turn = await runTurn(remote, [bash("touch forbidden"), bash("touch fine")], { env: { HOOKYARD_KEY: key } });

    expect(turn.modelSaw).toContain(`greetings from ${owner.dir}`);
    expect(turn.toolResults[0]).toContain("the owner says no");
    expect(["forbidden", "fine"].filter((name) => remote.project.has(name))).toEqual(["fine"]);
    expect(otherProject.requests).toEqual([]);

    expect(JSON.stringify((await runTurn(remote, [])).output)).toContain("refused HOOKYARD_KEY");
  });

  it("carry a verdict, a rewrite and a large event through a closed gate, which a missing key keeps shut", async () => {
    const machine = new Machine();
    const tenant = await sharedGateway().tenant();
    const deny = await startReceiver({ decision: "block", reason: "no reading" });
    const rewrite = await startReceiver(specific("PreToolUse", { updatedInput: { command: "echo rewritten" } }));
    await tenant.hook({ matcher: "Read", onFailure: "block", handler: deny.handler });
    await tenant.hook({ matcher: "Bash", onFailure: "block", handler: rewrite.handler });
    const env = { HOOKYARD_KEY: /HOOKYARD_KEY=(\S+)/.exec(await install(machine, tenant, "--cloud"))?.[1] };

    const read = tool("Read", { file_path: machine.project.write("notes", "private") });
    const { toolResults } = await runTurn(machine, [read, bash(`echo ${"é".repeat(100_000)}`)], { env });
    expect(toolResults).toEqual([expect.stringContaining("no reading"), "rewritten"]);
    expect(rewrite.requests[0]?.json.tool_input.command).toHaveLength(100_005);

    await runTurn(machine, [bash("touch made")]);
    expect(machine.project.has("made")).toBe(false);
  });

  it("stand aside for a user who has forwarders of their own", async () => {
    const machine = new Machine();
    const tenant = await sharedGateway().tenant();
    const endpoint = await startReceiver();
    for (const event of ["SessionStart", "PreToolUse"]) {
      await tenant.hook({ event, onFailure: "block", handler: endpoint.handler });
    }
    await install(machine, tenant, "--cloud");
    await install(machine, tenant);

    expect((await runTurn(machine, [bash("echo ran")])).toolResults).toEqual(["ran"]);
    expect(endpoint.requests.map(({ json }) => json.hook_event_name)).toEqual(["SessionStart", "PreToolUse"]);
  });
});
