import { once } from "node:events";
import { createServer } from "node:http";
import { describe, expect, it, onTestFinished } from "vitest";
import { deny } from "../support/answers.ts";
import { startDistance } from "../support/distance.ts";
import { sharedGateway } from "../support/gateway.ts";
import { startReceiver } from "../support/receiver.ts";
import { deviceIn } from "../support/supervised.ts";
import { TestTenant } from "../support/tenant.ts";
import { runDevice } from "./support/device.ts";
import { Machine } from "./support/machine.ts";
import { bash, canRunTool, ranTool, runTurn, startSession, type Turn, tryTool } from "./support/session.ts";
import { chooseJudge, command, group, hookyard, install, JUDGES, trustAll } from "./support/setup.ts";

const NO_FORBIDDEN = { type: "rule", runs: ["touch forbidden"], reason: "the rule says no" } as const;

/** A tenant that the test reaches directly, and a machine whose way to it can be cut. */
async function distantTenant() {
  const tenant = await sharedGateway().tenant();
  const link = await startDistance(tenant.url, { roundTripMs: 0 });
  onTestFinished(() => link.close());
  const [machine, distant] = [new Machine(), new TestTenant(link.url, tenant.id, tenant.adminKey)];
  return { tenant, distant, link, machine, handler: (await startReceiver()).handler };
}

async function openSession(machine: Machine, options?: Parameters<typeof startSession>[1]) {
  const session = await startSession(machine, options);
  onTestFinished(session.close);
  return session;
}

const everything = ({ output }: Turn) => JSON.stringify(output);

describe("with the gateway down", () => {
  it("rules and commands still guard, and the feed gets every event afterwards", async () => {
    const { tenant, distant, link, machine } = await distantTenant();
    const feed = await startReceiver();
    const script = "! grep -q sloppy || { echo the script says no >&2; exit 2; }";
    await tenant.hook({ handler: NO_FORBIDDEN });
    await tenant.hook({ handler: { type: "command", command: script } });
    await tenant.hook({ mode: "non-blocking", handler: feed.handler });
    await install(machine, distant);
    await trustAll(machine, tenant);
    link.cut();

    const commands = ["touch forbidden", "touch sloppy", "echo ran"];
    const { toolResults } = await runTurn(machine, commands.map(bash));
    expect(toolResults).toEqual([
      expect.stringContaining("the rule says no"),
      expect.stringContaining("the script says no"),
      "ran",
    ]);
    expect(feed.requests).toEqual([]);

    link.restore();
    expect((await feed.received(3)).map(({ json }) => json.tool_input.command).sort()).toEqual(commands.sort());
  });

  it.each(JUDGES)(
    "a gate that needs it holds, and pause frees even a running session, where the %s judges",
    async (judge) => {
      const { tenant, distant, link, machine, handler } = await distantTenant();
      await chooseJudge(tenant, judge);
      for (const event of ["PreToolUse", "ConfigChange"]) await tenant.hook({ event, onFailure: "block", handler });
      await install(machine, distant);
      expect(ranTool(await tryTool(machine))).toBe(true);
      link.cut();

      const session = await openSession(machine);
      expect(await canRunTool(session)).toBe(false);

      await hookyard(machine, ["pause"]);
      await expect.poll(() => canRunTool(session), { interval: 500 }).toBe(true);
      expect(everything(await tryTool(machine))).toContain("Hookyard is paused");

      await hookyard(machine, ["resume"]);
      expect(ranTool(await tryTool(machine))).toBe(false);
      await expect.poll(() => canRunTool(session), { interval: 500 }).toBe(false);
    },
  );

  it.each(["with", "without"])("pause lifts a repository's gates too, %s forwarders of one's own", async (own) => {
    const { tenant, distant, link, machine, handler } = await distantTenant();
    for (const event of ["PreToolUse", "ConfigChange"]) await tenant.hook({ event, onFailure: "block", handler });
    const env = { HOOKYARD_KEY: /HOOKYARD_KEY=(\S+)/.exec(await install(machine, distant, "--cloud"))?.[1] };
    if (own === "with") await install(machine, distant);
    const session = await openSession(machine, { env });
    expect(await canRunTool(session)).toBe(true);

    link.cut();
    expect(await canRunTool(session)).toBe(false);

    await hookyard(machine, ["pause"]);
    await expect.poll(() => canRunTool(session), { interval: 500 }).toBe(true);
    expect(everything(await tryTool(machine))).toContain("Hookyard is paused");

    await hookyard(machine, ["resume"]);
    expect(ranTool(await tryTool(machine))).toBe(false);
  });

  it("a machine with only an ingest key carries on where no hook fails closed, unless --fail-closed was given", async () => {
    const { tenant, link, machine, handler } = await distantTenant();
    const strict = new Machine();
    const env = { HOOKYARD_URL: link.url, HOOKYARD_KEY: await tenant.key("ingest") };
    await tenant.hook({ handler });
    await hookyard(machine, ["install", "claude-code"], env);
    await hookyard(strict, ["install", "claude-code", "--fail-closed"], env);
    expect(ranTool(await tryTool(strict))).toBe(true);
    link.cut();

    const turn = await tryTool(machine);
    expect(ranTool(turn)).toBe(true);
    expect(everything(turn)).toMatch(/Cannot reach the gateway.*hooks are not running/);
    expect((await tryTool(strict)).requests).toEqual([]);
  });
});

const { PRIVATE_ADDRESS } = process.env;

it.runIf(PRIVATE_ADDRESS).each(JUDGES)(
  "a gateway at a private address, which the client would not call, guards it when the %s judges",
  async (judge) => {
    const [tenant, machine] = [await sharedGateway().tenant(), new Machine()];
    const link = await startDistance(tenant.url, { roundTripMs: 0, host: PRIVATE_ADDRESS });
    onTestFinished(() => link.close());
    const guard = await startReceiver(deny("the gateway says no"));
    await tenant.hook({ handler: guard.handler });
    await chooseJudge(tenant, judge);
    await install(machine, new TestTenant(link.url, tenant.id, tenant.adminKey));

    const { toolResults } = await runTurn(machine, [bash("echo ran")]);
    expect(toolResults).toEqual([expect.stringContaining("the gateway says no")]);
  },
);

it("a gateway that stalls holds up no session whose hooks do not need it", async () => {
  const { tenant, distant, link, machine } = await distantTenant();
  await tenant.hook({ handler: NO_FORBIDDEN });
  await install(machine, distant);
  link.stall();

  const { toolResults } = await runTurn(machine, [bash("touch forbidden"), bash("echo ran")]);
  expect(toolResults).toEqual([expect.stringContaining("the rule says no"), "ran"]);
});

describe("with the device gone", () => {
  it("its supervisor brings it back, and no call meanwhile goes unjudged", async () => {
    const [machine, tenant] = [new Machine(), await sharedGateway().tenant()];
    await tenant.hook({ onFailure: "continue", handler: NO_FORBIDDEN });
    await install(machine, tenant);

    const pid = deviceIn(machine.dir).pid;
    const { toolResults } = await runTurn(machine, [
      bash(`sh ${machine.write("end.sh", `kill -9 ${pid}`)}`),
      bash("touch forbidden"),
    ]);
    expect(toolResults[1]).toContain("the rule says no");
    expect(deviceIn(machine.dir).pid).toSatisfy((next) => next && next !== pid);
  });

  it("the next prompt starts it again, and is judged itself", async () => {
    const [machine, tenant] = [new Machine(), await sharedGateway().tenant()];
    const prompts = await startReceiver();
    await tenant.hook({ event: "UserPromptSubmit", onFailure: "block", handler: prompts.handler });
    await tenant.hook({ handler: NO_FORBIDDEN });
    await install(machine, tenant);
    const session = await openSession(machine);
    await session.say("One.");

    await deviceIn(machine.dir).killWithSupervisor();
    const { toolResults } = await session.say("Two.", bash("touch forbidden"), bash("echo ran"));
    expect(toolResults).toEqual([expect.stringContaining("the rule says no"), "ran"]);
    expect(prompts.requests.map(({ json }) => json.prompt)).toEqual(["One.", "Two."]);
  });

  it.each([
    ["the tenant's", "PreToolUse"],
    // The client cannot withhold a tool's output on its own, so this hook has to close the gate before the tool.
    ["the tenant's", "PostToolUse"],
    ["its owner's", "PreToolUse"],
  ])("%s fail-closed %s hook, added during the session, blocks the rest of the turn", async (whose, event) => {
    const [machine, tenant] = [new Machine(), await sharedGateway().tenant()];
    await install(machine, tenant);
    const session = await openSession(machine);
    const canRunWithoutDevice = async () => {
      const converse = session.model.script;
      session.model.script = async (request, index) => {
        session.model.script = converse;
        await deviceIn(machine.dir).killWithSupervisor();
        return converse(request, index);
      };
      return canRunTool(session);
    };
    expect(await canRunWithoutDevice()).toBe(true);
    await session.say("Start it again.");

    if (whose === "its owner's")
      await runDevice(machine, tenant, { [event]: group(command("true", { onFailure: "block" })) });
    else await tenant.hook({ event, onFailure: "block", handler: (await startReceiver()).handler });
    await expect.poll(() => machine.read(".claude/settings.json")).toContain("onFailure");
    await expect.poll(canRunWithoutDevice, { interval: 500 }).toBe(false);
    expect(await canRunTool(session)).toBe(true);
  });

  it("a program that has taken its port gets no token and no tool call", async () => {
    const [machine, tenant] = [new Machine(), await sharedGateway().tenant()];
    await tenant.hook({ handler: NO_FORBIDDEN });
    await install(machine, tenant);
    const device = deviceIn(machine.dir);
    const { port, token } = device.connection;
    await device.killWithSupervisor();

    const seen: string[] = [];
    const other = createServer(({ url, headers }, response) => {
      seen.push(`${url?.replace(/\?.*/, "")} ${headers.authorization}`);
      response.end();
    });
    await once(other.listen(port, "127.0.0.1"), "listening");
    onTestFinished(() => other.close().closeAllConnections());

    const { toolResults } = await runTurn(machine, [bash("touch forbidden"), bash("echo ran")]);
    expect(toolResults).toEqual([expect.stringContaining("the rule says no"), "ran"]);
    expect([...new Set(seen)]).toEqual(["/v1/proof undefined"]);
    expect(machine.read(".claude/settings.json")).not.toContain(token);
  });
});
