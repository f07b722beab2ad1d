import { fileURLToPath } from "node:url";
import { describe, expect, it } from "vitest";
import { ended } from "../../support/device.ts";
import { installedFor } from "../../support/installed-device.ts";
import { bash } from "../../support/payloads.ts";
import { until } from "../../support/wait.ts";

const SERVER = fileURLToPath(new URL("../../support/stdio-mcp-server.js", import.meta.url));
const CHECK = {
  type: "mcp_tool",
  server: "local",
  tool: "check",
  input: { command: "${tool_input.command}" },
} as const;

describe.concurrent("an mcp_tool hook with a command", () => {
  it.for(["device", "gateway"])(
    "keeps its server on the machine while it is approved, where the %s judges",
    async (judge, context) => {
      const { tenant, device } = await installedFor(context);
      await tenant.request("PATCH", "/v1/settings", { judge });
      await tenant.hook({
        onFailure: "block",
        handler: { ...CHECK, command: process.execPath, args: [SERVER, "push"] },
      });
      const answerTo = async (command: string) => (await device.send("PreToolUse", bash(command))).text;
      const denier = async () => Number(/Denied by (\d+)/.exec(await answerTo("git push"))?.[1]);
      await until(async () => (await device.owner.status()).online, "the device's socket");
      expect(await answerTo("ls")).toContain("not trusted");

      const [digest = ""] = (await device.owner.status()).pendingApprovals.map(({ digest }) => digest);
      device.approve([digest]);
      await until(async () => (await device.owner.status()).pendingApprovals.length === 0, "the approval");
      expect(await answerTo("ls")).toBe("");
      const first = await denier();
      expect([first > 0, await denier()]).toEqual([true, first]);

      expect(await answerTo("crash")).toContain('The MCP server \\"local\\" failed');
      const second = await denier();
      expect([second > 0, second === first]).toEqual([true, false]);

      await device.owner.cli(["untrust", digest]);
      await ended(second);
      expect(await answerTo("ls")).toContain("not trusted");
    },
  );

  it("fails with the cause if its server cannot start", async (context) => {
    const { tenant, device } = await installedFor(context);
    await tenant.hook({ handler: { ...CHECK, command: "no-such-server" } });
    await tenant.hook({ handler: { ...CHECK, command: "sh", args: ["-c", "echo no licence >&2"] } });
    device.approve((await device.owner.status()).pendingApprovals.map(({ digest }) => digest));

    const { hooks } = await tenant.trace(await device.send("PreToolUse"));
    expect(hooks).toMatchObject([
      { cause: "not_started", message: expect.stringContaining("ENOENT") },
      { cause: "not_started", message: expect.stringContaining("no licence") },
    ]);
  });
});
