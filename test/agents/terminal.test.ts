import { describe, expect, it, onTestFinished } from "vitest";
import { sharedGateway } from "../support/gateway.ts";
import { startReceiver } from "../support/receiver.ts";
import { Machine } from "./support/machine.ts";
import { bash } from "./support/session.ts";
import { hookyard, install, specific } from "./support/setup.ts";
import { hasTmux, startTerminal } from "./support/terminal.ts";

const SETTINGS = { permissions: { allow: ["Bash"], defaultMode: "default" } };

describe.skipIf(!hasTmux)("in a terminal", () => {
  it.each([undefined, "sdk-cli"])("defer asks the user, with the inherited entry point %s", async (entrypoint) => {
    const [machine, tenant] = [new Machine(SETTINGS), await sharedGateway().tenant()];
    const endpoint = await startReceiver(specific("PreToolUse", { permissionDecision: "defer" }));
    await tenant.hook({ handler: endpoint.handler });
    await install(machine, tenant);
    const terminal = await startTerminal(machine, { env: { CLAUDE_CODE_ENTRYPOINT: entrypoint } });
    onTestFinished(terminal.close);

    terminal.model.queue.push(bash("touch deferred"));
    await terminal.type("Go on.");
    await terminal.shows("Do you want to proceed?");
    expect(machine.project.has("deferred")).toBe(false);
  });

  it("the user sees what SessionStart has to say", async () => {
    const machine = new Machine(SETTINGS);
    await install(machine, await sharedGateway().tenant());
    await hookyard(machine, ["pause"]);
    const terminal = await startTerminal(machine);
    onTestFinished(terminal.close);

    await expect.poll(terminal.screen).toContain("Hookyard is paused");
  });
});
