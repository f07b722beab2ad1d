import { expect, it, onTestFinished } from "vitest";
import { startDistance } from "../support/distance.ts";
import { sharedGateway } from "../support/gateway.ts";
import { TestTenant } from "../support/tenant.ts";
import { Machine } from "./support/machine.ts";
import { bash, runTurn, tool } from "./support/session.ts";
import { hookyard, install } from "./support/setup.ts";

const MADE_UP_SECRET = "a-made-up-password";
const GUARD = `import type { Hook } from "hookyard/hook";
import { isFrozen } from "./frozen.ts";

const guard: Hook<"PreToolUse"> = (_, { paths }) => {
  if (paths.some(({ path }) => isFrozen(path))) return { decision: "block", reason: "That file is frozen." };
};
export default guard;`;

it("the starter pack and a code hook stop the client and pass ordinary work, with the gateway far away or down", async () => {
  const [machine, tenant] = [new Machine(), await sharedGateway().tenant()];
  const link = await startDistance(tenant.url);
  onTestFinished(() => link.close());
  const { project } = machine;
  const secrets = project.write(".env", `PASSWORD=${MADE_UP_SECRET}\n`);
  project.write(".env.example", "PASSWORD=fill-me-in");
  project.write("guard.ts", GUARD);
  project.write("frozen.ts", 'export const isFrozen = (path: string): boolean => path.endsWith(".frozen");');

  const fields = ["name=frozen", "event=PreToolUse", "handler.type=code", "handler.source=@guard.ts"];
  await hookyard(machine, ["packs", "add", "starter"], tenant.env);
  await hookyard(machine, ["hooks", "add", ...fields], tenant.env);
  await install(machine, new TestTenant(link.url, tenant.id, tenant.adminKey));

  async function expectGuarded() {
    const { toolResults, modelSaw } = await runTurn(machine, [
      tool("Read", { file_path: secrets }),
      bash("cat .env"),
      bash("touch plan.frozen"),
      bash("mkdir -p src/{a,b} && cat .env.example"),
    ]);
    expect(toolResults).toEqual([
      expect.stringContaining("holds secrets"),
      expect.stringContaining("holds secrets"),
      expect.stringContaining("That file is frozen."),
      "PASSWORD=fill-me-in",
    ]);
    expect(modelSaw).not.toContain(MADE_UP_SECRET);
    expect(project.has("plan.frozen")).toBe(false);
  }

  await expectGuarded();
  link.cut();
  await expectGuarded();

  link.restore();
  await expect.poll(() => tenant.api.list("/v1/traces?verdict=block")).toHaveLength(6);
});
