import { describe, expect, it } from "vitest";
import { MAX_CALL_PARTS } from "../../../shared/protocol/limits.ts";
import { deny, permission, specific } from "../../support/answers.ts";
import {
  APP,
  feed,
  gate,
  hook,
  judged,
  recorded,
  rewriting,
  TRANSLATED,
  tenant,
  useBothJudges,
} from "../../support/both-judges.ts";
import { codexCall, copilotCall, geminiCall, NATIVE_CALLS, patchOf } from "../../support/native-calls.ts";
import { nativePayload } from "../../support/payloads.ts";

useBothJudges();

const callsIn = ({ seen }) => seen.map(({ tool_name, tool_input }) => [tool_name, tool_input]);
const patchCall = (...lines: string[]) => codexCall("apply_patch", { command: patchOf(...lines) });

describe("a hook gets Claude Code's tools and fields", () => {
  const [a, b] = [`${APP}/a.txt`, `${APP}/b.txt`];
  it.for([
    ["codex", "PreToolUse.view_image", "Read", { file_path: `${APP}/p.png` }],
    ["codex", "PreToolUse.spawn_agent", "Agent", { prompt: "Do a thing", description: "helper" }],
    ["codex", "PreToolUse.update_plan", "TodoWrite", { todos: [{ content: "a", status: "pending" }] }],
    [
      "codex",
      "PreToolUse.apply_patch.update",
      "Edit",
      { file_path: a, old_string: "one\ntwo", new_string: "one\nthree" },
    ],
    [
      "codex",
      "PreToolUse.apply_patch.from-shell-after-cd",
      "Write",
      { file_path: `${APP}/sub/v.txt`, content: "hi\n" },
    ],
    ["gemini", "BeforeTool.read_file.range", "Read", { file_path: a, offset: 2, limit: 1 }],
    ["gemini", "BeforeTool.replace.path-corrected", "Edit", { file_path: `${APP}/x.txt`, replace_all: true }],
    ["gemini", "BeforeTool.run_shell_command.background", "Bash", { command: "sleep 1", run_in_background: true }],
    ["gemini", "BeforeTool.grep_search", "Grep", { pattern: "three", glob: "*.txt" }],
    ["gemini", "BeforeTool.web_fetch", "WebFetch", { url: "http://127.0.0.1:8099/page" }],
    ["gemini", "BeforeTool.mcp.underscore-server", "mcp__my_srv__get-item", { text: "hi" }],
    ["gemini", "BeforeTool.invoke_agent", "Agent", { subagent_type: "generalist" }],
    ["copilot", "PreToolUse.Write.relative-path", "Write", { file_path: `${APP}/rel.txt`, content: "one\n" }],
    ["copilot", "PreToolUse.Edit", "Edit", { file_path: b, old_string: "one", new_string: "two" }],
    ["copilot", "PreToolUse.Grep", "Grep", { pattern: "hello", path: APP }],
    ["copilot", "PreToolUse.Bash.async", "Bash", { run_in_background: true }],
    ["copilot", "preToolUse.create.camel", "Write", { file_path: b, content: "one\n" }],
    ["copilot", "PermissionRequest.edit", "Edit", { file_path: b, old_string: "one", new_string: "two" }],
    ["copilot", "PermissionRequest.edit.new-file", "Write", { file_path: b, content: "one\n" }],
    ["copilot", "PermissionRequest.mcp-error", "mcp__my-demo__fail-now", { text: "hi" }],
  ] as const)("for %s's %s", async ([agent, name, tool_name, tool_input]) => {
    expect((await recorded(agent, name)).seen).toMatchObject([{ tool_name, tool_input }]);
  });

  it.for([
    ["codex", "PostToolUse.Bash", { tool_response: { stdout: "one\ntwo\n" } }],
    ["codex", "PostToolUse.mcp", { tool_response: [{ type: "text", text: "echo: hi" }] }],
    ["gemini", "AfterTool.run_shell_command.dir_path", { cwd: `${APP}/sub`, tool_response: { stdout: "x" } }],
    ["gemini", "AfterTool.read_file", { tool_response: { file: { filePath: a, content: "one\ntwo\n" } } }],
    [
      "gemini",
      "AfterTool.read_file.missing",
      { hook_event_name: "PostToolUseFailure", error: expect.stringContaining("not found") },
    ],
    [
      "gemini",
      "AfterAgent",
      { hook_event_name: "Stop", last_assistant_message: "done", hookyard: { event: "AfterAgent" } },
    ],
    ["copilot", "PostToolUse.Bash", { tool_response: { stdout: "hi" } }],
    ["copilot", "SessionStart.new", { source: "startup" }],
    ["copilot", "PreToolUse.Bash.in-subagent", { session_id: nativePayload("copilot", "SubagentStart").sessionId }],
  ] as const)("and the event's own, for %s's %s", async ([agent, name, members]) => {
    expect((await recorded(agent, name)).seen).toMatchObject([members]);
  });

  it("with big integers as they were written, both ways", async () => {
    const body = JSON.stringify(codexCall("mcp__db__get", "ID")).replace('"ID"', '{"id":9007199254740993}');
    const rewrite = '{"hookSpecificOutput":{"hookEventName":"PreToolUse","updatedInput":{"id":9007199254740995}}}';
    expect((await judged("codex", "PreToolUse", body, rewrite)).text).toContain('{"id":9007199254740995}');
    expect(hook.requests.at(-1)?.text).toContain('{"id":9007199254740993}');
  });

  it("whatever look-alike the model puts beside the field that the client uses", async () => {
    const sent = await gate("copilot", copilotCall("Read", { path: "secrets/a", file_path: "fine.txt" }));
    expect(sent.json.permissionDecisionReason).toBe("That is secret.");
  });
});

describe("a patch", () => {
  it("is judged for each file, and each has its trace and delivery with the call's verdict", async () => {
    const script = ({ json }) => (json.tool_input.file_path.endsWith("moved.txt") ? deny() : undefined);
    const name = "PreToolUse.apply_patch.add-move-delete";
    const sent = await recorded("codex", name, script, { session_id: "parts" });
    expect(callsIn(sent)).toEqual([
      ["Write", { file_path: `${APP}/d/e.txt`, content: "e\n" }],
      ["Edit", { file_path: `${APP}/b.txt`, old_string: "bee", new_string: "bea" }],
      ["Write", { file_path: `${APP}/moved.txt`, content: "bea\n" }],
      ["Write", { file_path: `${APP}/c.txt`, content: "", deleted: true }],
    ]);
    expect(sent.json).toEqual(deny());

    const trace = await tenant.trace(sent);
    expect(trace).toMatchObject({ agent: "codex", nativeEvent: "PreToolUse", excerpt: `${APP}/moved.txt` });
    expect(JSON.parse(trace.nativePayload)).toEqual(nativePayload("codex", name, { session_id: "parts" }));
    await expect.poll(() => tenant.api.list("/v1/traces?session=parts&verdict=block")).toHaveLength(2 * 4);
    const fed = () => feed.requests.filter(({ json }) => json.session_id === "parts");
    await expect.poll(fed).toHaveLength(2 * 3);
    expect(new Set(fed().map(({ headers }) => headers["hookyard-verdict"]))).toEqual(new Set(["block"]));
  });

  it.for([
    ["deletes", ["*** Delete File: kept/a"], "That is kept."],
    ["moves a file out", ["*** Update File: secrets/a", "*** Move to: a", "@@", "-x", "+y"], "That is secret."],
    ["climbs", ["*** Add File: a/../secrets/b", "+x"], "That is secret."],
    ["has CRLF", ["*** Add File: a\r", "+x\r", "*** Delete File: kept\r"], "That is kept."],
    ["ends lines with CR alone", ["*** Add File: a\r+x\r*** Delete File: kept/a"], "That is kept."],
    ["has spaces before a path", ["*** Delete File:   kept/a"], "That is kept."],
    ["has a space for a folder", ["*** Delete File:  /../kept/a"], "That is kept."],
    ["indents a header", ["*** Add File: a", "+x", "  *** Delete File: kept/a"], "That is kept."],
    ["indents one among changes", ["*** Update File: a", "@@", "+x", " *** Delete File: kept/a"], "That is kept."],
  ] as const)("meets rules where it %s", async ([, lines, reason]) => {
    expect((await gate("codex", patchCall(...lines))).json).toEqual(deny(reason));
    expect((await gate("copilot", copilotCall("Edit", patchOf(...lines)))).json.permissionDecisionReason).toBe(reason);
  });

  it("is written anew for a rewrite, or blocked if it cannot be", async () => {
    const lines = [
      "*** Add File: a",
      "+draft",
      "*** Update File: b",
      "@@ top",
      " same",
      "-old",
      "+draft",
      "*** Delete File: c",
    ];
    const final = ({ json }) =>
      specific("PreToolUse", { updatedInput: JSON.parse(JSON.stringify(json.tool_input).replace("draft", "final")) });
    const command = patchOf(
      ...[
        `*** Add File: ${APP}/a`,
        "+final",
        `*** Update File: ${APP}/b`,
        "@@ top",
        "-same",
        "-old",
        "+same",
        "+final",
      ],
      "*** Delete File: c",
    );
    expect((await gate("codex", patchCall(...lines), final)).json).toEqual(
      permission("allow", { updatedInput: { command } }),
    );
    expect((await gate("copilot", copilotCall("Edit", patchOf(...lines)), final)).json).toEqual({
      modifiedArgs: command,
    });

    const twoChanges = patchCall("*** Update File: b", "@@", "+draft", "@@", "+more");
    expect((await gate("codex", twoChanges, final)).json).toEqual(deny(expect.stringContaining("rewrote this")));
  });

  it("is allowed only if each file is", async () => {
    const request = nativePayload("codex", "PermissionRequest.apply_patch", {
      tool_input: { command: patchOf("*** Add File: a", "+x", "*** Add File: b", "+x") },
    });
    const allow = specific("PermissionRequest", { decision: { behavior: "allow" } });
    const onlyA = ({ json }) => (json.tool_input.file_path.endsWith("/a") ? allow : undefined);
    expect((await judged("codex", "PermissionRequest", request, onlyA)).text).toBe("");
    expect((await judged("codex", "PermissionRequest", request, allow)).json).toEqual(allow);
  });

  it("is blocked past its limit of files", async () => {
    const lines = Array.from({ length: MAX_CALL_PARTS + 1 }, (_, index) => `*** Delete File: ${index}`);
    const sent = await gate("codex", patchCall(...lines));
    expect([sent.json, sent.seen]).toEqual([deny(expect.stringContaining("Split it.")), []]);
  });
});

describe("a rewrite", () => {
  it("comes back in the client's fields, with those that Claude Code lacks", async () => {
    const shell = geminiCall("run_shell_command", { command: "a", dir_path: "sub" });
    const onlyCommand = specific("PreToolUse", { updatedInput: { command: "b", timeout: 5 } });
    expect((await gate("gemini", shell, onlyCommand)).json.hookSpecificOutput.tool_input).toEqual({
      command: "b",
      dir_path: "sub",
    });

    const view = await gate(
      "copilot",
      copilotCall("Read", { path: "a" }),
      rewriting(() => ({ offset: 3, limit: 2 })),
    );
    expect(view.json).toEqual({ modifiedArgs: { path: "a", view_range: [3, 4] } });
  });

  it("blocks if the client has no way to say it", async () => {
    const sent = await recorded(
      "copilot",
      "PreToolUse.Edit",
      rewriting(() => ({ replace_all: true })),
    );
    expect(sent.json).toMatchObject({ permissionDecision: "deny" });
  });

  it("is no rewrite if it changes nothing", async () => {
    expect(
      (
        await recorded(
          "codex",
          "PreToolUse.apply_patch.add-move-delete",
          rewriting(() => ({})),
        )
      ).text,
    ).toBe("");
  });
});

it.for(TRANSLATED)("holds %s to `touches` on a read, a shell line and a write", async (agent) => {
  const { read, shell, write, decisionIn } = NATIVE_CALLS[agent];
  for (const event of [
    read("secrets/a"),
    shell("cd secrets && rg key a"),
    write("secrets/a"),
    write("~/../secrets/a"),
  ]) {
    expect(decisionIn((await gate(agent, event)).json)).toBe("deny");
  }
});

it("judges each address and each folder of a call that has several", async () => {
  const fetched = await gate(
    "gemini",
    geminiCall("web_fetch", { prompt: "See HTTP://127.0.0.1:1/a and http://127.0.0.1:1/b" }),
  );
  expect(fetched.seen.map(({ tool_input }) => tool_input.url)).toEqual([
    "http://127.0.0.1:1/a",
    "http://127.0.0.1:1/b",
  ]);
  const searched = await gate("copilot", copilotCall("Grep", { pattern: "x", paths: ["src", "secrets"] }));
  expect(searched.json.permissionDecisionReason).toBe("That is secret.");
});

it("spells an MCP tool as hooks do, and judges each reading of one that no hook names", async () => {
  const toolsIn = ({ seen }) => seen.map(({ tool_name }) => tool_name);
  const [codex, copilot] = [
    await gate("codex", codexCall("mcp__pay_roll__list", { a: "b" })),
    await gate("copilot", copilotCall("pay-roll-list-all", { a: "b" })),
  ];
  expect([toolsIn(codex), toolsIn(copilot)]).toEqual([["mcp__pay-roll__list"], ["mcp__pay-roll__list-all"]]);
  expect(codex.text + copilot.text).toMatch(/deny.*deny/);

  const script = ({ json }) => (json.tool_name === "mcp__a__b-c" ? deny() : undefined);
  const unnamed = await gate("copilot", copilotCall("a-b-c", {}), script);
  expect([toolsIn(unnamed), unnamed.json.permissionDecision]).toEqual([["mcp__a-b__c", "mcp__a__b-c"], "deny"]);
  expect((await tenant.trace(unnamed)).hooks.find(({ name }) => name === "PreToolUse")?.decision).toBe("block");
});

it.for([
  ["mcp__db_prod__drop_old_table", "deny"],
  ["mcp__my_mail__send", "deny"],
  ["mcp__db_prod__list_tables", undefined],
])("judges Codex's %s by the hyphens in a pattern, or in a hook's code", async ([name, decision]) => {
  const { json, seen } = await gate("codex", codexCall(name, { a: "b" }));
  expect(NATIVE_CALLS.codex.decisionIn(json)).toBe(decision);
  if (!decision) expect(seen.map(({ tool_name }) => tool_name)).toEqual([name]);
});
