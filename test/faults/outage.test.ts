import { setTimeout as sleep } from "node:timers/promises";
import { expect, it, onTestFinished } from "vitest";
import { startDistance } from "../support/distance.ts";
import { fire, forwarderIn } from "../support/forwarders.ts";
import { sharedGateway } from "../support/gateway.ts";
import { startReceiver } from "../support/receiver.ts";
import { scratchDir } from "../support/scratch.ts";
import { deviceIn } from "../support/supervised.ts";

const OUTAGE_MS = Math.min(60, Number(process.env.FAULTS_SECONDS ?? 60)) * 1000;
const SESSIONS = ["a", "b", "c"];

it("keeps every denial and every answered event through an outage in which the device and its supervisor are killed", async () => {
  const [tenant, feed, home] = [await sharedGateway().tenant(), await startReceiver(), scratchDir()];
  await tenant.hook({ handler: { type: "rule", runs: ["touch forbidden"] } });
  await tenant.hook({ mode: "non-blocking", handler: feed.handler });
  const link = await startDistance(tenant.url, { roundTripMs: 30 });
  onTestFinished(() => link.close());
  expect((await tenant.cli(["install", "claude-code"], { home, env: { HOOKYARD_URL: link.url } })).code).toBe(0);
  const device = deviceIn(home);

  let phase = "connected";
  const calls: { session: string; index: number; phase: string; isForbidden: boolean; answer?: string }[] = [];
  const work = async (session: string) => {
    for (let index = 0; phase !== "over"; index++) {
      const call = { session, index, phase, isForbidden: index % 3 === 0 };
      const tool_input = { command: call.isForbidden ? "touch forbidden" : "touch fine", description: String(index) };
      const fields = { session_id: session, tool_name: "Bash", tool_input };
      calls.push({ ...call, answer: await fire(home, "PreToolUse", fields).catch(() => undefined) });
      await sleep(25);
    }
  };
  const during = async (name: string, share: number, begin: () => unknown) => {
    await begin();
    phase = name;
    await sleep(OUTAGE_MS * share);
  };

  const working = Promise.all(SESSIONS.map(work));
  try {
    await during("connected", 0.1, () => {});
    await during("cut", 0.3, () => link.cut());
    await during("restarted", 0.3, () => device.kill());
    await during("gone", 0.1, () => device.killWithSupervisor());
    // The client blocks a call that gets no answer.
    expect(forwarderIn(home, "PreToolUse").onFailure).toBe("block");
    await during("started by a prompt", 0.3, () =>
      fire(home, "UserPromptSubmit", { session_id: "a", prompt: "Go on." }),
    );
    await during("restored", 0.1, () => link.restore());
  } finally {
    phase = "over";
    await working;
  }

  const answered = calls.filter(({ answer }) => answer !== undefined);
  expect(answered.filter(({ isForbidden, answer }) => isForbidden !== answer?.includes('"deny"'))).toEqual([]);
  const phasesWithDenials = new Set(answered.filter(({ isForbidden }) => isForbidden).map(({ phase }) => phase));
  expect([...phasesWithDenials]).toEqual(
    expect.arrayContaining(["connected", "cut", "restarted", "started by a prompt", "restored"]),
  );
  expect(calls.some(({ phase, answer }) => phase === "gone" && answer === undefined)).toBe(true);

  await expect.poll(async () => (await device.status())?.spool).toEqual({ bytes: 0, gaps: 0 });
  await expect.poll(() => tenant.api.list("/v1/deliveries?status=pending"), { interval: 500 }).toEqual([]);
  for (const session of SESSIONS) {
    const fed = feed.requests.flatMap(({ json }) =>
      json.session_id === session ? Number(json.tool_input.description) : [],
    );
    const wanted = new Set(answered.flatMap((call) => (call.session === session ? call.index : [])));
    // An event that was stored just before a kill is in the feed too, though its answer never came.
    expect(fed).toEqual([...new Set(fed)].sort((a, b) => a - b));
    expect(fed.filter((index) => wanted.has(index))).toEqual([...wanted]);
  }
});
