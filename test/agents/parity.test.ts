import { execSync } from "node:child_process";
import { mkdirSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, it } from "vitest";
import { expectParity } from "./support/parity.ts";
import { bash, type Message, tool } from "./support/session.ts";
import { specific, WITH_MCP } from "./support/setup.ts";

const block = (reason: string) => ({ decision: "block", reason });
const context = (event: string, additionalContext: string) => specific(event, { additionalContext });
const permission = (event: string, permissionDecision: string, more?: object) =>
  specific(event, { permissionDecision, permissionDecisionReason: `reason for ${permissionDecision}`, ...more });

/** Picks the reply whose key is in the text. */
const by =
  (textOf: (payload: Message) => string, replies: Record<string, unknown>) =>
  (payload: Message): unknown =>
    Object.entries(replies).find(([key]) => textOf(payload).includes(key))?.[1];
const byInput = (replies: Record<string, unknown>) => by(({ tool_input }) => JSON.stringify(tool_input), replies);

describe("an endpoint has the same effect through Hookyard as when it is called directly", () => {
  it("on PreToolUse", () =>
    expectParity({
      allow: ["Bash(touch permitted-*)"],
      answers: {
        PreToolUse: byInput({
          denied: permission("PreToolUse", "deny"),
          legacy: block("an old-style block"),
          asked: permission("PreToolUse", "ask"),
          allowed: permission("PreToolUse", "allow"),
          draft: permission("PreToolUse", "allow", { updatedInput: { command: "touch rewritten" } }),
          sketch: specific("PreToolUse", { updatedInput: { command: "touch permitted-undecided" } }),
          explained: { ...context("PreToolUse", "context before the tool"), systemMessage: "a word for the user" },
          last: { continue: false, stopReason: "that will do" },
          deferred: permission("PreToolUse", "defer"),
        }),
      },
      async act(session, { project }) {
        const ran = ["allowed", "permitted-explained", "permitted-silent", "permitted-last"];
        const stopped = ["permitted-denied", "permitted-legacy", "permitted-asked", "silent", "draft", "sketch"];
        const turn = await session.say(
          "Go.",
          ...[...stopped, ...ran].map((name) => bash(`touch ${name}`)),
          "Unreached.",
        );

        expect([...stopped, ...ran].filter((name) => project.has(name))).toEqual(ran);
        expect(project.has("rewritten") && project.has("permitted-undecided")).toBe(true);
        expect(turn.toolResults[0]).toContain("reason for deny");
        expect(turn.toolResults[1]).toContain("an old-style block");
        expect(turn.modelSaw).toContain("context before the tool");
        expect(turn.userSaw).toContain("a word for the user");
        expect(turn.userSaw).not.toContain("Unreached.");

        const { result } = await session.say("Again.", bash("touch permitted-deferred"));
        expect(result.stop_reason).toBe("tool_deferred");
        expect(project.has("permitted-deferred")).toBe(false);
      },
    }));

  it("on PermissionRequest", () =>
    expectParity({
      answers: {
        PermissionRequest: byInput({
          denied: specific("PermissionRequest", { decision: { behavior: "deny", message: "not that one" } }),
          allowed: specific("PermissionRequest", { decision: { behavior: "allow" } }),
          draft: specific("PermissionRequest", {
            decision: { behavior: "allow", updatedInput: { command: "touch rewritten" } },
          }),
          ignored: block("means nothing here"),
        }),
      },
      async act(session, { project }) {
        const names = ["denied", "allowed", "draft", "silent", "ignored"];
        const turn = await session.say("Go.", ...names.map((name) => bash(`touch ${name}`)));

        expect([...names, "rewritten"].filter((name) => project.has(name))).toEqual(["allowed", "rewritten"]);
        expect(turn.toolResults[0]).toContain("not that one");
      },
    }));

  it("on PermissionDenied", () =>
    expectParity({
      args: ["--permission-mode=auto"],
      answers: { PermissionDenied: byInput({ again: specific("PermissionDenied", { retry: true }) }) },
      async act(session) {
        // The scripted model gives auto mode no ruling that it can read, so auto mode denies.
        expect((await session.say("Go.", bash("perl -e 1 once"))).modelSaw).not.toMatch(/PermissionDenied hook/);
        expect((await session.say("Go.", bash("perl -e 1 again"))).modelSaw).toMatch(/PermissionDenied hook/);
      },
    }));

  it("on PostToolUse, PostToolUseFailure and PostToolBatch", () =>
    expectParity({
      allow: ["Bash", "mcp__demo"],
      args: WITH_MCP,
      answers: {
        PostToolUse: byInput({
          faulted: block("feedback on the output"),
          explained: context("PostToolUse", "context after the tool"),
          secret: specific("PostToolUse", {
            updatedToolOutput: { stdout: "redacted", stderr: "", interrupted: false },
          }),
          private: specific("PostToolUse", { updatedMCPToolOutput: [{ type: "text", text: "redacted too" }] }),
          final: { continue: false },
        }),
        PostToolUseFailure: byInput({
          "exit 3": block("feedback on the failure"),
          "exit 4": context("PostToolUseFailure", "context after the failure"),
        }),
        PostToolBatch: by(({ tool_calls }) => JSON.stringify(tool_calls), {
          batch: context("PostToolBatch", "context after the batch"),
          halt: block("no further"),
        }),
      },
      async act(session) {
        const commands = ["echo secret", "echo faulted", "echo explained", "exit 3", "exit 4", "echo batch", "true"];
        const turn = await session.say("Go.", tool("mcp__demo__echo", { text: "private" }), ...commands.map(bash));

        expect(turn.toolResults.slice(0, 2)).toEqual(["redacted too", "redacted"]);
        for (const subject of ["output", "failure"]) expect(turn.modelSaw).toContain(`feedback on the ${subject}`);
        for (const subject of ["tool", "failure", "batch"])
          expect(turn.modelSaw).toContain(`context after the ${subject}`);

        expect((await session.say("Go.", bash("echo final"))).requests).toHaveLength(1);
        expect((await session.say("Go.", bash("echo halt"))).requests).toHaveLength(1);
      },
    }));

  it("on Setup, SessionStart, UserPromptSubmit, MessageDisplay and Stop", () =>
    expectParity({
      args: ["--init"],
      prepare: ({ project }) => project.write("CLAUDE.md", "Be brief."),
      answers: {
        SessionStart: () => context("SessionStart", "context at the start"),
        UserPromptSubmit: by(({ prompt }) => prompt, {
          forbidden: block("not that prompt"),
          ended: { continue: false },
          explained: context("UserPromptSubmit", "context for the prompt"),
        }),
        MessageDisplay: by(({ delta }) => delta, { rude: specific("MessageDisplay", { displayContent: "polite" }) }),
        Stop: by(({ last_assistant_message }) => last_assistant_message, {
          early: block("keep going"),
          unsure: context("Stop", "context at the stop"),
          overruled: { ...block("never read"), continue: false },
        }),
      },
      async act(session, _, heard) {
        const first = await session.say("An explained prompt.");
        expect(first.modelSaw).toContain("context at the start");
        expect(first.modelSaw).toContain("context for the prompt");
        await heard("Setup");
        await heard("InstructionsLoaded");

        const forbidden = await session.say("A forbidden prompt.");
        expect(forbidden.requests).toEqual([]);
        expect(forbidden.userSaw).toContain("not that prompt");
        expect((await session.say("An ended prompt.")).requests).toEqual([]);

        expect((await session.say("Go.", "Something rude.")).userSaw).toContain("polite");
        expect((await session.say("Go.", "Too early.")).modelSaw).toContain("keep going");
        expect((await session.say("Go.", "I am unsure.")).modelSaw).toContain("context at the stop");
        expect((await session.say("Go.", "I am overruled.")).requests).toHaveLength(1);
      },
    }));

  it("on UserPromptExpansion and PreSkillShellCommand", () =>
    expectParity({
      allow: ["Bash(touch permitted-*)"],
      prepare({ project }) {
        for (const name of ["barred", "explained"]) project.write(`.claude/commands/${name}.md`, "Say hello.");
        for (const name of [
          "permitted-denied",
          "permitted-asked",
          "permitted-allowed",
          "permitted-silent",
          "allowed",
        ]) {
          project.write(`.claude/commands/${name}.md`, `Result: !\`touch ${name}\``);
        }
      },
      answers: {
        UserPromptExpansion: by(({ command_name }) => command_name, {
          barred: block("not that command"),
          explained: context("UserPromptExpansion", "context for the command"),
        }),
        PreSkillShellCommand: byInput({
          denied: permission("PreSkillShellCommand", "deny"),
          asked: permission("PreSkillShellCommand", "ask"),
          allowed: permission("PreSkillShellCommand", "allow"),
        }),
      },
      async act(session, { project }) {
        expect((await session.say("/barred")).requests).toEqual([]);
        expect((await session.say("/explained")).modelSaw).toContain("context for the command");

        expect((await session.say("/permitted-denied")).modelSaw).toContain("reason for deny");
        const names = ["permitted-asked", "permitted-allowed", "permitted-silent", "allowed"];
        for (const name of names) await session.say(`/${name}`);
        // Here `allow` does not stand in for the user's permission.
        const ran = ["permitted-denied", ...names].filter((name) => project.has(name));
        expect(ran).toEqual(["permitted-allowed", "permitted-silent"]);
      },
    }));

  it("on SubagentStart, SubagentStop, TaskCreated and TaskCompleted", () =>
    expectParity({
      args: [
        `--settings=${JSON.stringify({ env: { CLAUDE_CODE_ENABLE_TASKS: "1", CLAUDE_CODE_ENABLE_TODO_TOOLS: "1" } })}`,
      ],
      answers: {
        SubagentStart: () => context("SubagentStart", "context for the subagent"),
        SubagentStop: by(({ last_assistant_message = "" }) => last_assistant_message, {
          early: block("subagent, keep going"),
          unsure: context("SubagentStop", "context at its stop"),
        }),
        TaskCreated: by(({ task_subject }) => task_subject, { Vague: block("say what to do") }),
        TaskCompleted: by(({ task_subject }) => task_subject, { Hard: block("it is not finished") }),
      },
      async act(session) {
        const agent = tool("Agent", { description: "Look", prompt: "Look around.", run_in_background: false });
        const { modelSaw } = await session.say("Go.", agent, "Too early.", "I am unsure.", "Finished.");
        for (const text of ["context for the subagent", "subagent, keep going", "context at its stop"]) {
          expect(modelSaw).toContain(text);
        }

        const { toolResults } = await session.say(
          "Go.",
          ...["Hard", "Easy", "Vague"].map((subject) => tool("TaskCreate", { subject, description: subject })),
          ...["1", "2"].map((taskId) => tool("TaskUpdate", { taskId, status: "completed" })),
          tool("TaskList", {}),
        );
        expect(toolResults[2]).toContain("say what to do");
        expect(toolResults[3]).toContain("it is not finished");
        expect(toolResults[5]).toMatch(/^#1 \[pending\] Hard\n#2 \[completed\] Easy$/);
      },
    }));

  it("on Elicitation", () => {
    const accept = (name: string) => specific("Elicitation", { action: "accept", content: { name } });
    return expectParity({
      allow: ["mcp__demo"],
      args: WITH_MCP,
      answers: {
        Elicitation: ({ message }) => {
          if (message === "blocked") return block("no questions");
          return message === "cancel" ? specific("Elicitation", { action: "cancel" }) : accept(message);
        },
      },
      async act(session) {
        const texts = ["accepted", "blocked", "cancel"];
        const { toolResults } = await session.say("Go.", ...texts.map((text) => tool("mcp__demo__ask", { text })));
        expect(toolResults).toEqual([
          'answer: {"action":"accept","content":{"name":"accepted"}}',
          'answer: {"action":"decline"}',
          'answer: {"action":"cancel","content":{}}',
        ]);
      },
    });
  });

  it("on ElicitationResult", () =>
    expectParity({
      allow: ["mcp__demo"],
      args: WITH_MCP,
      answers: {
        ElicitationResult: by(({ content }) => content.name, {
          draft: specific("ElicitationResult", { action: "accept", content: { name: "rewritten" } }),
          withheld: block("no answers"),
        }),
      },
      async act(session) {
        const answered = async (name: string) => {
          const turn = session.say("Go.", tool("mcp__demo__ask", { text: "Your name?" }));
          const { request_id } = await session.next("control_request");
          const response = { subtype: "success", request_id, response: { action: "accept", content: { name } } };
          session.send({ type: "control_response", response });
          return (await turn).toolResults[0];
        };
        expect(await answered("plain")).toContain('"name":"plain"');
        expect(await answered("draft")).toContain('"name":"rewritten"');
        expect(await answered("withheld")).toBe('answer: {"action":"decline"}');
      },
    }));

  it("on PreCompact, PostCompact, PreModelSwitch and PostModelSwitch", () =>
    expectParity({
      answers: {
        PreCompact: by(({ custom_instructions }) => custom_instructions ?? "", { early: block("not yet") }),
        PreModelSwitch: by(({ to_model }) => to_model, {
          haiku: permission("PreModelSwitch", "deny"),
          "sonnet-4-5": permission("PreModelSwitch", "ask"),
          "opus-4-5": permission("PreModelSwitch", "allow"),
        }),
        PostModelSwitch: () => context("PostModelSwitch", "context for the new model"),
      },
      async act(session, _, heard) {
        const modelAfter = async (name: string) => {
          await session.say(`/model ${name}`);
          return (await session.say("Go.")).requests[0]?.body.model;
        };
        const first = (await session.say("Go.")).requests[0]?.body.model;
        expect(await modelAfter("haiku")).toBe(first);
        expect(await modelAfter("claude-sonnet-4-5")).toBe(first);
        expect(await modelAfter("claude-opus-4-5")).toBe("claude-opus-4-5");
        expect(await modelAfter("sonnet")).toContain("sonnet");
        expect((await session.say("Go.")).modelSaw).toContain("context for the new model");

        const refused = await session.say("/compact too early");
        expect(refused.userSaw).toContain("not yet");
        expect(refused.requests).toEqual([]);
        expect((await session.say("/compact")).userSaw).toContain("compact_boundary");
        await heard("PostCompact");
      },
    }));

  it("on ConfigChange", () => {
    /** The project of each change, since the routes play at once. */
    const changes: string[] = [];
    const changesIn = (dir: string) => changes.filter((each) => each === dir).length;
    return expectParity({
      prepare: ({ project }) => project.write(".claude/settings.local.json", {}),
      answers: {
        ConfigChange({ cwd }) {
          changes.push(cwd);
          return changesIn(cwd) === 1 ? block("no new permissions") : undefined;
        },
      },
      async act(session, { project }) {
        const allowedAfterChange = async (name: string) => {
          project.write(".claude/settings.local.json", { permissions: { allow: [`Bash(touch ${name})`] } });
          const seen = changesIn(project.dir);
          await expect.poll(() => changesIn(project.dir)).toBe(seen + 1);
          // The client applies a change some time after the answer, and does not say when.
          await sleep(4000);
          await session.say("Go.", bash(`touch ${name}`));
          return project.has(name);
        };
        await session.say("Go.");
        expect(await allowedAfterChange("blocked")).toBe(false);
        expect(await allowedAfterChange("passed")).toBe(true);
      },
    });
  });

  it("on WorktreeCreate and WorktreeRemove", () =>
    expectParity({
      allow: ["Bash", "EnterWorktree", "ExitWorktree"],
      prepare: ({ project }) => execSync("git init -q", { cwd: project.dir }),
      answers: {
        WorktreeCreate: ({ cwd, name }) => {
          mkdirSync(`${cwd}-${name}`);
          return specific("WorktreeCreate", { worktreePath: `${cwd}-${name}` });
        },
        WorktreeRemove: () => undefined,
      },
      async act(session, { project }, heard) {
        const leave = tool("ExitWorktree", { action: "remove", discard_changes: true });
        const { toolResults } = await session.say("Go.", tool("EnterWorktree", { name: "side" }), bash("pwd"), leave);
        expect(toolResults[1]).toBe(`${project.dir}-side`);
        await heard("WorktreeRemove");
      },
    }));

  it("on the events that only observe", () =>
    expectParity({
      allow: ["Bash"],
      prepare: ({ project }) => project.write("inner/watched.txt", "before"),
      answers: {
        CwdChanged: ({ new_cwd }) => specific("CwdChanged", { watchPaths: [`${new_cwd}/watched.txt`] }),
        StopFailure: () => block("has no effect"),
        Interrupt: () => block("has no effect"),
        DirectoryAdded: () => block("has no effect"),
      },
      async act(session, { project }, heard) {
        const control = (request: object) => session.send({ type: "control_request", request_id: "1", request });

        await session.say("Go.", bash("cd inner"));
        await heard("CwdChanged");
        const edits = setInterval(() => project.write("inner/watched.txt", `${Date.now()}`), 1000);
        await heard("FileChanged").finally(() => clearInterval(edits));

        control({ subtype: "register_repo_root", directory: project.path("inner") });
        await heard("DirectoryAdded");

        const refusals = Array.from({ length: 10 }, () => ({ status: 400, error: "No." }));
        expect((await session.say("Go.", ...refusals)).result.is_error).toBe(true);
        await heard("StopFailure");

        const turn = session.say("Go.", bash("touch started; sleep 60"));
        await expect.poll(() => project.has("inner/started")).toBe(true);
        control({ subtype: "interrupt" });
        await turn;
        await heard("Interrupt");
      },
    }));
});
