import { once } from "node:events";
import { connect } from "node:net";
import { join } from "node:path";
import { queryObjects } from "node:v8";
import { expect, it, onTestFinished, vi } from "vitest";
import { Calls } from "../../client/device/calls.ts";
import { serveOwnerHooks } from "../../client/device/owner-socket.ts";
import { scratchDir } from "../support/scratch.ts";

it("forgets each past connection once its background commands have ended, and can stop them until then", async () => {
  const records = () => queryObjects(Calls, { format: "count" });
  // Other files in this process may have left some.
  const before = records();
  const path = join(scratchDir(), "owner.sock");
  const commands: { signal: AbortSignal; end(): void }[] = [];
  const stop = serveOwnerHooks(path, (_, { signal, detach }) => {
    detach(undefined);
    return new Promise((resolve) => commands.push({ signal, end: () => resolve({ kind: "body", text: "" }) }));
  });
  onTestFinished(stop);
  await new Promise(setImmediate);

  const call = { type: "hook_callback", callId: "one", target: { kind: "registered", id: "a" }, background: true };
  const facts = { sender: "laptop", sessionId: "s", traceId: "t", startByMs: Date.now() + 600_000, payload: "{}" };
  const line = `${JSON.stringify({ ...call, ...facts })}\n`;
  for (const text of ["", "", line, line]) await once(connect(path).end(text).resume(), "close");
  expect(commands).toHaveLength(2);

  // A timer remembers an ended command for some minutes.
  vi.useFakeTimers({ toFake: ["setTimeout"] });
  commands.pop()?.end();
  await new Promise(setImmediate);
  vi.runAllTimers().useRealTimers();
  await expect.poll(records, { timeout: 30_000 }).toBeLessThanOrEqual(before + 1);

  expect(commands[0]?.signal.aborted).toBe(false);
  stop();
  expect(commands[0]?.signal.aborted).toBe(true);
});
