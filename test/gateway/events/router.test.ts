import { it } from "vitest";
import { alteredWorkers } from "../../support/altered-workers.ts";
import { blockOf } from "../../support/answers.ts";
import { startGateway } from "../../support/gateway.ts";

it("blocks a gate when its family's Worker dies, and reports the failure on other events", async ({
  expect,
  onTestFinished,
}) => {
  const dying = 'export default { fetch() { throw new Error("Out of memory"); } };';
  const workersDir = alteredWorkers((source, name) => (name === "hookyard-tool.js" ? dying : source));
  const gateway = await startGateway({ workersDir, log() {} });
  onTestFinished(() => gateway.stop());
  const tenant = await gateway.tenant();

  const gate = await tenant.send("PreToolUse");
  expect([gate.status, gate.json]).toEqual([200, blockOf("PreToolUse", expect.stringContaining("internal error"))]);
  const other = await tenant.send("PostToolUse");
  expect([other.status, other.json.error.code]).toEqual([500, "internal"]);
});
