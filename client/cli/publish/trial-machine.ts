import { mkdirSync, mkdtempSync, realpathSync, rmSync } from "node:fs";
import { homedir, tmpdir } from "node:os";
import { join } from "node:path";
import type { HandlerResult, HookCall } from "../../../shared/core/engine/call.ts";
import { type ChainResult, runChain } from "../../../shared/core/engine/chain.ts";
import { rowOf } from "../../../shared/core/formats/events.ts";
import { FORMATS } from "../../../shared/core/formats/index.ts";
import type { HandlerContext } from "../../../shared/core/handlers/handler.ts";
import { runHandler } from "../../../shared/core/handlers/index.ts";
import { Policy } from "../../../shared/core/policy/policy.ts";
import type { CallFrame } from "../../../shared/protocol/device-frames.ts";
import { JsonDocument } from "../../../shared/protocol/document.ts";
import type { Handler } from "../../../shared/protocol/handler.ts";
import { newId } from "../../../shared/protocol/ids.ts";
import { skipped } from "../../../shared/protocol/outcome.ts";
import { systemClock } from "../../../shared/util/clock.ts";
import { warn } from "../../base/output.ts";
import { Calls } from "../../device/calls.ts";
import { Commands } from "../../device/commands.ts";
import { Caller } from "../../device/installed/caller.ts";
import { HANDLER_PORTS } from "../../device/installed/ports.ts";
import { optionFailure } from "../../device/plugin-options.ts";
import { projectScriptObstacle } from "../../device/project-scripts.ts";
import { writeTree } from "../../device/published/tree.ts";
import { Spares } from "../../device/spares.ts";
import { surroundingsOf } from "../../device/surroundings.ts";
import type { PolicyFolder } from "./folder.ts";
import type { TestCase } from "./test-cases.ts";

const SESSION = { tenantId: "test", sender: "test", sessionId: "test" };

export function runsWithoutGateway({ type }: Handler): boolean {
  return type === "rule" || type === "code" || type === "command";
}

/** Judges events as a device would, in a scratch folder that holds just the files that machines get. */
export class TrialMachine {
  readonly #scratch = realpathSync(mkdtempSync(join(tmpdir(), "hookyard-test-")));
  readonly #commands = new Commands(new Spares(warn));
  readonly #calls: Calls = new Calls({
    run: (call, run) => this.#runCommand(call, run),
    send: (frame) => this.#caller.receive(frame),
    gatewayNowMs: Date.now,
  });
  readonly #caller = new Caller(
    (frame) => this.#calls.receive(frame),
    () => {},
  );
  readonly #policy: Policy;

  constructor(private readonly folder: PolicyFolder) {
    const { name: source, policy } = folder;
    const hooks = folder.hooks.map(({ path, definition }) => ({
      ...definition,
      id: definition.name,
      origin: { kind: "import" as const, source, path },
    }));
    this.#policy = new Policy({ settings: {}, hooks, sources: [{ id: source, ...policy }] });
  }

  async start(): Promise<void> {
    await writeTree(join(this.#scratch, "folder"), this.folder, { flush: false });
    for (const name of ["project", "data"]) mkdirSync(join(this.#scratch, name));
  }

  /** In its runs, a hook's id is its name. */
  judge(event: TestCase["event"]): Promise<ChainResult> {
    const row = rowOf({ event: event.hook_event_name, dialect: "claude-code" });
    const plan = this.#policy.planFor(row);
    const receivedAtMs = Date.now();
    const cwd = event.cwd ?? join(this.#scratch, "project");
    const written = JsonDocument.parse(JSON.stringify({ session_id: SESSION.sessionId, cwd, ...event }));
    const payload = FORMATS[row.dialect].accept(written, row, receivedAtMs);

    const context: HandlerContext = {
      ...HANDLER_PORTS,
      devices: this.#caller.asDevices(),
      config: { settings: {}, sources: [], secrets: [], mcpServers: [] },
      session: SESSION,
      agent: "claude-code",
      row,
      traceId: newId("trc"),
    };
    const invoke = async (call: HookCall): Promise<HandlerResult> =>
      runsWithoutGateway(call.hook.handler) ? runHandler(call, context) : skipped("not_judged", "It needs a gateway.");
    return runChain(plan.select(plan.targetOf(payload)).stages, payload, {
      plan,
      facts: { projectRoot: cwd, home: homedir() },
      clock: systemClock,
      receivedAtMs,
      deadlineAtMs: receivedAtMs + row.callerTimeoutMs,
      invoke,
      once: { claim: async () => true, finish: async () => {} },
    });
  }

  close(): void {
    this.#calls.stopAll();
    this.#commands.spares.clear();
    rmSync(this.#scratch, { recursive: true, force: true, maxRetries: 3 });
  }

  async #runCommand(call: CallFrame, run: Parameters<Commands["run"]>[1]): ReturnType<Commands["run"]> {
    const definition = call.target.kind === "tenant" ? call.target.definition : undefined;
    if (definition?.handler.type !== "command") throw new Error("Only commands are sent to this machine.");
    const { handler, name: id } = definition;
    const hook = { id, definition, pluginRoot: join(this.#scratch, "folder"), pluginData: join(this.#scratch, "data") };
    // No variable holds this key, so none is withheld for its sake.
    const home = { root: join(this.#scratch, "project"), env: process.env, key: call.callId };
    const surroundings = surroundingsOf(hook, call, undefined, home);
    const obstacle = projectScriptObstacle(handler, home.root, call.sessionId) ?? optionFailure(hook, handler);
    return obstacle ?? this.#commands.run({ hook, handler, call, surroundings }, run);
  }
}
