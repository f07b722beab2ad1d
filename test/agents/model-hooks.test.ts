import { describe, expect, it } from "vitest";
import { startCli } from "../support/cli.ts";
import { judgedTenant, PASS } from "../support/judged-tenant.ts";
import { startMcpServer } from "../support/mcp-server.ts";
import { inTurn, type ModelReply, type ModelScript, textOf } from "../support/model.ts";
import { Machine } from "./support/machine.ts";
import { bash, runTurn, startSession, tool } from "./support/session.ts";
import { group, install } from "./support/setup.ts";

const SETTINGS = { permissions: { allow: ["Bash"] } };
const CHECK = "Check this event.";
const REASON = "The judge objects.";

interface Play {
  event: string;
  handler?: object;
  ruling?: object;
  replies?: ModelReply[];
  /** What should come of it, by either route. */
  effect: { ran: boolean; modelTurns: number; modelHeard: boolean };
}

/** A judge that objects once, so that a turn which is sent back to work can end. */
function judgeFor({ ruling }: Play): ModelScript {
  const next = inTurn(JSON.stringify({ ok: false, reason: REASON, ...ruling }), PASS);
  return async (request, index) => {
    const text = (await next(request, index)) as string;
    const reports = request.body.tools?.some(({ name }) => name === "StructuredOutput");
    return reports ? tool("StructuredOutput", JSON.parse(text)) : text;
  };
}

async function effectOf(play: Play, route: "natively" | "through Hookyard") {
  const { event, replies = [bash("touch made")] } = play;
  const handler = { type: "prompt", prompt: CHECK, ...play.handler } as const;
  const judge = judgeFor(play);

  const machine = new Machine(route === "natively" ? { ...SETTINGS, hooks: { [event]: group(handler) } } : SETTINGS);
  if (route === "through Hookyard") await install(machine, (await judgedTenant(judge, [{ event, handler }])).tenant);

  const session = await startSession(machine);
  const converse = session.model.script;
  session.model.script = (request, index) =>
    (textOf(request).includes(`${CHECK}\n`) ? judge : converse)(request, index);
  try {
    const { requests, modelSaw } = await session.say("Go on.", ...replies);
    return { ran: machine.project.has("made"), modelTurns: requests.length, modelHeard: modelSaw.includes(REASON) };
  } finally {
    await session.close();
  }
}

const ENDS = { modelTurns: 1, modelHeard: false };
const GOES_ON = { modelTurns: 2, modelHeard: true };

describe("ok: false has the same effect through Hookyard as natively", () => {
  it.each<Play>([
    { event: "PreToolUse", effect: { ran: false, ...ENDS } },
    { event: "PreToolUse", handler: { continueOnBlock: true }, effect: { ran: false, ...GOES_ON } },
    { event: "PreToolUse", handler: { type: "agent" }, effect: { ran: false, ...GOES_ON } },
    { event: "PostToolUse", effect: { ran: true, ...ENDS } },
    { event: "PostToolUse", handler: { continueOnBlock: true }, effect: { ran: true, ...GOES_ON } },
    { event: "PostToolUseFailure", replies: [bash("touch made; false")], effect: { ran: true, ...GOES_ON } },
    { event: "PostToolBatch", effect: { ran: true, ...ENDS } },
    { event: "PostToolBatch", handler: { type: "agent" }, effect: { ran: true, ...ENDS } },
    { event: "UserPromptSubmit", effect: { ran: false, modelTurns: 0, modelHeard: false } },
    { event: "Stop", replies: [], effect: { ran: false, ...GOES_ON } },
    { event: "Stop", replies: [], ruling: { impossible: true }, effect: { ran: false, ...ENDS } },
  ])("on $event, with $handler and $ruling", async (play) => {
    expect(await effectOf(play, "natively")).toEqual(play.effect);
    expect(await effectOf(play, "through Hookyard")).toEqual(play.effect);
  });
});

it("a Stop check reads the session's transcript and project on the device", async ({ onTestFinished }) => {
  const script = inTurn(tool("Read", { file_path: "report.txt" }), PASS);
  const { tenant, model } = await judgedTenant(script, [{ event: "Stop", handler: { type: "agent", prompt: CHECK } }]);
  const machine = new Machine();
  await install(machine, tenant);

  // It starts in another directory, so only the session can have told it where the project is.
  const cwd = machine.addProject("elsewhere").dir;
  const device = startCli(["device", "--project-tools"], { home: machine.dir, cwd, env: tenant.env });
  onTestFinished(async () => void (await device.stop()));
  await device.waitFor(/is connected/);

  await runTurn(machine, [bash("echo $((6 * 7)) failed > report.txt; sleep 1"), "All done."]);
  const [opening, afterRead] = model.requests.map(textOf);
  expect(opening).toMatch(/user: Go on\..*assistant: \[Bash\].*report\.txt/);
  expect(afterRead).toContain("1\t42 failed");
});

it("an mcp_tool hook gets the same input through Hookyard as natively", async () => {
  const input = {
    text: "${tool_name}: ${tool_input.command}",
    nested: [{ whole: "${tool_input}", number: "${tool_input.timeout}" }, 7],
    missing: "${absent.deep}",
    literal: "${tool_input[0]} $tool_name $ARGUMENTS",
  };
  const handler = { type: "mcp_tool", server: "policy", tool: "check", input } as const;
  const mcp = await startMcpServer("sessions", () => ({ decision: "block", reason: REASON }));
  const replies = [tool("Bash", { command: "touch made", timeout: 5000 })];

  const native = new Machine({ ...SETTINGS, hooks: { PreToolUse: group(handler) } });
  const args = [`--mcp-config=${JSON.stringify({ mcpServers: { policy: { type: "http", url: mcp.url } } })}`];
  expect((await runTurn(native, replies, { args })).modelSaw).toContain(REASON);

  const { tenant } = await judgedTenant(() => PASS, [{ handler }]);
  await tenant.api.put("/v1/mcp-servers/policy", { url: mcp.url });
  const forwarded = new Machine();
  await install(forwarded, tenant);
  expect((await runTurn(forwarded, replies)).modelSaw).toContain(REASON);

  expect(mcp.calls).toEqual([mcp.calls[0], mcp.calls[0]]);
});
