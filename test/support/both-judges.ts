import { afterAll, beforeAll, expect } from "vitest";
import { deny, specific } from "./answers.ts";
import { sharedGateway, type TestTenant } from "./gateway.ts";
import { prepareInstalled } from "./installed-device.ts";
import { nativePayload } from "./payloads.ts";
import { type Receiver, type Script, startReceiver } from "./receiver.ts";

export const APP = "/home/dev/app";
export const TRANSLATED = ["codex", "gemini", "copilot"] as const;
const JUDGED_EVENTS = [
  ...["PreToolUse", "PostToolUse", "PostToolUseFailure", "PermissionRequest", "UserPromptSubmit", "Stop"],
  ...["SubagentStart", "SubagentStop", "SessionStart", "PreCompact"],
];
const NO_MAIL = `export default ({ tool_name }) => tool_name === "mcp__my-mail__send" ? ${JSON.stringify(deny())} : {};`;

// One tenant has an http hook on each event, which the tests script in turn, and a device that judges by them too.
export let tenant: TestTenant;
let device: Awaited<ReturnType<typeof prepareInstalled>>;
export let hook: Receiver;
export let feed: Receiver;

/** Sets those up for the file that calls it. */
export function useBothJudges() {
  beforeAll(async () => {
    [tenant, hook, feed] = await Promise.all([sharedGateway().tenant(), startReceiver(), startReceiver()]);
    await Promise.all([
      ...JUDGED_EVENTS.map((event) => tenant.hook({ name: event, event, onFailure: "block", handler: hook.handler })),
      tenant.hook({ name: "feed", mode: "non-blocking", matcher: "Write", afterVerdict: true, handler: feed.handler }),
      tenant.hook({ name: "deletes", handler: { type: "rule", deletes: "./kept/**", reason: "That is kept." } }),
      tenant.hook({ name: "touches", handler: { type: "rule", touches: "./secrets/**", reason: "That is secret." } }),
      tenant.hook({ name: "server", matcher: "mcp__pay-roll__.*", handler: { type: "rule", contains: "." } }),
      tenant.hook({ name: "drops", matcher: "mcp__.*-prod__drop-.*", handler: { type: "rule", contains: "." } }),
      tenant.hook({ name: "code", matcher: "mcp__.*__send", handler: { type: "code", source: NO_MAIL } }),
      tenant.hook({ name: "narrow", agents: ["gemini"], handler: { type: "rule", runs: "only-gemini" } }),
    ]);
    device = await prepareInstalled(tenant);
    await device.start();
    await device.linkIs("connected");
  });
  afterAll(() => device.stop());
}

const JUDGES = {
  gateway: (path: string, body: unknown) => tenant.request("POST", path, body),
  device: (path: string, body: unknown) => device.request("POST", path, body),
};

/** Has both judges answer an event, and fails unless they agree. `seen` is what the hook was shown by one of them. */
export async function judged(agent: string, event: string, body: unknown, script?: Script) {
  hook.answer(script);
  const results = [];
  for (const send of Object.values(JUDGES)) {
    const before = hook.requests.length;
    const sent = await send(`/v1/events/${agent}/${event}`, body);
    results.push({ ...sent, seen: hook.requests.slice(before).map(({ json }) => json) });
  }
  const [there, here] = results.map(({ status, text, seen }) => ({ status, text, seen }));
  expect(here).toEqual(there);
  return results[0];
}

export const gate = (agent: string, body: object, script?: Script) =>
  judged(agent, agent === "gemini" ? "BeforeTool" : "PreToolUse", body, script);
export const recorded = (agent: string, name: string, script?: Script, changes?: object) =>
  judged(agent, name.split(".")[0], nativePayload(agent, name, changes), script);
export const rewriting =
  (change: (input) => object) =>
  ({ json }) =>
    specific("PreToolUse", { updatedInput: { ...json.tool_input, ...change(json.tool_input) } });
