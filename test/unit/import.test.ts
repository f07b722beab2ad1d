import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { readSettingsFile } from "../../shared/core/import/claude-code/index.ts";
import { readHookFile } from "../../shared/core/import/index.ts";
import { checkHook } from "../../shared/core/policy/hooks.ts";
import { HookDefinitionSchema } from "../../shared/protocol/hook.ts";
import { mergedOrder } from "../../workers/management/hooks/baseline.ts";

const command = (text = "true", more = {}) => ({ type: "command", command: text, ...more });
const http = (more = {}) => ({ type: "http", url: "https://policy.example/check", ...more });
const read = (file) => readSettingsFile(JSON.stringify(file));
const readOne = (handler, { event = "PreToolUse", matcher = undefined } = {}) =>
  read({ hooks: { [event]: [{ matcher, hooks: [handler] }] } });
const finding = (path, message) => ({ path, message: expect.stringContaining(message) });

const HANDLER = "hooks.PreToolUse[0].hooks[0]";

describe("a file as people save it", () => {
  const clean = { hooks: { Stop: [{ hooks: [http({ url: "https://a.example//x", statusMessage: "żółw 🐢" })] }] } };
  const pretty = JSON.stringify(clean, null, 2);

  it.each([
    ["a BOM", `\uFEFF${pretty}`, []],
    ["CRLF", pretty.replaceAll("\n", "\r\n"), []],
    ["other settings", JSON.stringify({ model: 1, env: { hooks: 2 }, ...clean }), []],
    ["comments", pretty.replace("\n", " // it's \"mine\n /* and */"), [finding("", "Line 1 has a comment")]],
    ["trailing commas", pretty.replaceAll(/(["\]}])\n/g, "$1,\n"), [finding("", "trailing comma")]],
    ["a key as a comment", pretty.replace('"Stop"', '"_why": "x", "Stop"'), [finding("hooks._why", "Skipped")]],
    ["__proto__", pretty.replace('"Stop"', '"__proto__": [], "Stop"'), [finding("hooks.__proto__", "Skipped")]],
    ["a repeated key", pretty.replace('"Stop"', '"Stop": [], "Stop"'), [finding("hooks.Stop", "again on line 3")]],
  ])("gives the same hooks with %s", (_, text, warnings) => {
    expect(readSettingsFile(text)).toEqual({ ...read(clean), warnings });
    expect(read(clean).hooks).toHaveLength(1);
  });

  it.each([
    ["", "is empty"],
    ["// nothing", "line 1"],
    ["[]", "Expected a JSON object"],
    ['{"a": 1\n"hooks": {}}', "line 2, column 1: a comma is missing"],
    ["{“hooks”: {}}", "straight double quotes"],
    ['{"command":"sh "$CLAUDE_PROJECT_DIR/a.sh" stop"}', 'Escape each one inside it, as \\"'],
    ['{"command": ""$HOME"/a.sh"}', "Escape each one"],
    ['{"command": "exit "2""}', "Escape each one"],
    ['{"type": "command" "command": "true"}', "a comma is missing"],
    ['{"args": ["a" "b"]}', "a comma is missing"],
    ['{"hooks": {"Stop": [', "closing ]"],
    ['{"command": "C:\\work"}', "backslash"],
    ["{}{}", "more text"],
    ["{\0}\0", "UTF-8"],
    ["[".repeat(100_000), "nests deeper"],
    [`{"a": [${"1,".repeat(60_000)}]}`, "limit of 50000 values"],
    ['{"hooks": []}', "an object of events"],
    ['{"Stop": [{"type": "command", "command": "true"}]}', '{"hooks": {"Stop": [{"hooks": ['],
    ['{"allowedHttpHookUrls": "*", "hooks": {}}', "expected array"],
  ])("is unusable as a whole, with the cause (%#)", (text, message) => {
    const faults = [{ message: expect.stringContaining(message) }];
    expect(readSettingsFile(text)).toMatchObject({ usable: false, hooks: [], faults });
  });

  it("may define no hooks", () => {
    expect(read({ model: "x" })).toMatchObject({ usable: true, faults: [], warnings: [finding("", 'no "hooks" key')] });
  });
});

describe("frontmatter", () => {
  const HOOKS = "hooks:\n  Stop:\n    - hooks:\n        - type: command\n          command: check\n";
  const clean = `---\nname: a\n${HOOKS}---\nText\n---\nhooks: 1\n`;

  it.each([
    ["a BOM and CRLF", `\uFEFF${clean.replaceAll("\n", "\r\n")}`],
    ["a blank first line, and spaces after the fences", `\n${clean.replaceAll("---", "--- ")}`],
    [
      "a description that is not YAML",
      clean.replace("name: a", "description: Use when: [a] b\nargument-hint: [a] [b]"),
    ],
  ])("gives the same hooks with %s", (_, text) => {
    expect(readHookFile(text)).toEqual(readHookFile(clean));
    expect(readHookFile(clean).hooks).toHaveLength(1);
  });

  it.each([
    [`---\n${HOOKS}`, "ends the frontmatter"],
    [clean.replace("check", '"$HOME"/check'), "at line 7"],
    [clean.replace("  Stop", "\tStop"), "Indent with spaces"],
    ["---\nhooks: &a [*a]\n---", "aliases"],
    [`---\ntools: Read\n${HOOKS}---`, 'needs a "name"'],
  ])("is unusable as a whole, with the cause (%#)", (text, message) => {
    expect(readHookFile(text)).toMatchObject({
      usable: false,
      faults: [{ message: expect.stringContaining(message) }],
    });
  });
});

describe("handlers", () => {
  it("moves the common fields to the hook, and reads seconds", () => {
    const common = { if: "Bash(git *)", onFailure: "block", statusMessage: "Checking" };
    const file = readOne(command("guard", { ...common, timeout: 1.5, warm: true }), { matcher: "Bash" });

    const definition = { name: "PreToolUse: guard", event: "PreToolUse", matcher: "Bash", timeoutMs: 1500, ...common };
    expect(file.hooks).toEqual([
      { path: HANDLER, definition: { ...definition, handler: command("guard", { warm: true }) } },
    ]);
    expect(file.warnings).toEqual([]);
  });

  it.each([
    [999, 999_000, []],
    [0.0001, 1, []],
    [3000, 3_000_000, [finding(`${HANDLER}.timeout`, "If you meant 3000 ms, write 3.")]],
    [3_000_000, 3_600_000, [finding(`${HANDLER}.timeout`, "lowered to the limit of 3600 s")]],
  ])("reads a timeout of %s as %s ms", (timeout, timeoutMs, warnings) => {
    expect(readOne(command("true", { timeout }))).toMatchObject({ hooks: [{ definition: { timeoutMs } }], warnings });
  });

  it("ignores once, with a warning", () => {
    const { hooks, warnings } = readOne(command("true", { once: true }));
    expect(hooks[0].definition).not.toHaveProperty("once");
    expect(warnings).toEqual([finding(`${HANDLER}.once`, "Ignored")]);
  });

  it("lists every fault by its path, and keeps the good hooks", () => {
    const handlers = [
      { type: "script" },
      { type: "callback" },
      { type: "command" },
      command("x", { timeout: 0 }),
      "ls",
    ];
    const { hooks, faults, usable } = read({
      hooks: {
        Stop: [{ hooks: [command()] }, command()],
        PreToolUse: [{ hooks: handlers }, { matcher: 7, hooks: [http({ url: "ftp://x" })] }],
        PostToolUse: [{ matcher: "(a)\\1", hooks: [command(), http()] }],
        SessionEnd: {},
      },
    });

    expect(usable).toBe(true);
    expect(hooks.map(({ path }) => path)).toEqual(["hooks.Stop[0].hooks[0]"]);
    expect(faults).toEqual([
      finding("hooks.Stop[1]", '"hooks": [{"type": "command"'),
      finding(`${HANDLER}.type`, 'Unknown hook type "script"'),
      finding("hooks.PreToolUse[0].hooks[1].type", "hookyard/device"),
      finding("hooks.PreToolUse[0].hooks[2].command", "expected string"),
      finding("hooks.PreToolUse[0].hooks[3].timeout", "more than 0"),
      finding("hooks.PreToolUse[0].hooks[4]", "Expected a handler"),
      finding("hooks.PreToolUse[1].matcher", "Expected a string"),
      finding("hooks.PreToolUse[1].hooks[0].url", "https://"),
      finding("hooks.PostToolUse[0].matcher", ""),
      finding("hooks.SessionEnd", "a list of matcher groups"),
    ]);
  });

  it.each([
    [command(), { event: "preToolUse" }, "hooks.preToolUse", "Did you mean PreToolUse"],
    [http(), { event: "SessionStart" }, "hooks.SessionStart[0].hooks[0].type", "no http handler"],
    [{ type: "prompt", prompt: "x" }, { event: "PostCompact" }, "hooks.PostCompact[0].hooks[0].type", "no prompt"],
    [command("true", { if: "Bash" }), { event: "Stop" }, "hooks.Stop[0].hooks[0].if", "never runs"],
    [command("true", { if: "Bash(git *" }), {}, `${HANDLER}.if`, "Skipped"],
    [command(), { matcher: "*sh" }, "hooks.PreToolUse[0].matcher", "not a valid regular expression"],
    [http({ url: "https://gateway.example/v1/events/claude-code/PreToolUse" }), {}, HANDLER, "would loop"],
  ])("skips what would never run: %j under %j", (handler, place, path, message) => {
    expect(readOne(handler, place)).toMatchObject({ hooks: [], faults: [], warnings: [finding(path, message)] });
  });

  it.each([
    [command("$CLAUDE_PROJECT_DIR/g.sh"), ".command", "not quoted"],
    [command('echo "$(cat ${HOME}/x)"'), ".command", "not quoted"],
    [command("sh ./g.sh"), ".command", "./g.sh is not found"],
    [command(".claude/hooks/guard"), ".command", "is not found"],
    [command('test "$TOOL_NAME" = Bash'), ".command", "on stdin"],
    [command("npm\u00a0test"), ".command", "U+00A0"],
    [command("echo no >&2; exit 1"), ".command", "exit with 2"],
    [command("node", { args: ["$CLAUDE_PROJECT_DIR/g.js"] }), ".args[0]", "${CLAUDE_PROJECT_DIR}"],
    [command("true", { async: true, onFailure: "block" }), ".onFailure", "never blocks"],
    [command("true", { if: "Edit(*.ts)" }), ".if", "does not select Edit"],
    [command("true", { continueOnError: true }), ".continueOnError", "ignored"],
    [http({ headers: { Key: "Bearer ${TOKEN}" } }), ".headers.Key", "allowedEnvVars"],
    [http({ url: "https://a.example/$TOKEN" }), ".url", "not filled"],
  ])("imports %j, and points out the probable mistake", (handler, field, message) => {
    const { hooks, warnings } = readOne(handler, { matcher: "Bash" });
    expect(hooks).toHaveLength(1);
    expect(warnings).toEqual([finding(HANDLER + field, message)]);
  });

  it.each([
    '"$CLAUDE_PROJECT_DIR"/g.sh',
    'echo "$(cat "$HOME/x")" \'$HOME\' \\$HOME',
    "ROOT=$HOME/x /bin/g.sh",
    'cd "$CLAUDE_PROJECT_DIR" && ./g.sh',
    'TOOL_NAME=$(jq -r .tool_name); echo "$TOOL_NAME"',
  ])("finds no mistake in %s", (text) => {
    expect(readOne(command(text)).warnings).toEqual([]);
  });

  it("warns of a matcher that misleads, and drops one that the event ignores", () => {
    expect(readOne(command(), { matcher: "mcp__db" }).warnings[0].message).toContain("mcp__db__.*");

    const { hooks, warnings } = readOne(command(), { event: "Stop", matcher: "(" });
    expect(hooks[0].definition).not.toHaveProperty("matcher");
    expect(warnings).toEqual([finding("hooks.Stop[0].matcher", "ignored")]);
  });

  it("reads the file's policy, and warns of hooks that it cripples", () => {
    const policy = { allowedHttpHookUrls: ["policy.example"], httpHookAllowedEnvVars: [], disableAllHooks: true };
    const file = read({ ...policy, hooks: { PreToolUse: [{ hooks: [http({ allowedEnvVars: ["A"] })] }] } });

    expect(file.policy).toEqual(policy);
    expect(file.warnings.map(({ path }) => path)).toEqual([
      "disableAllHooks",
      "allowedHttpHookUrls[0]",
      `${HANDLER}.url`,
      `${HANDLER}.allowedEnvVars[0]`,
    ]);
  });
});

describe("duplicates", () => {
  const groups = (...pairs) =>
    read({ hooks: { PreToolUse: pairs.map(([matcher, one]) => ({ matcher, hooks: [one] })) } });

  it("keeps the later of two equal handlers", () => {
    const { hooks, warnings } = groups(["*", http({ timeout: 1 })], ["", http({ timeout: 2 })]);
    expect(hooks).toMatchObject([{ definition: { timeoutMs: 2000 } }]);
    expect(warnings).toEqual([finding(HANDLER, "hooks.PreToolUse[1].hooks[0] is the same")]);
  });

  it.each([
    ["matcher", ["Bash", command()], ["Write", command()]],
    ["args", ["", command("node", { args: ["a"] })], ["", command("node", { args: ["b"] })]],
    ["if", ["", http({ if: "Bash(a *)" })], ["", http({ if: "Bash(b *)" })]],
    ["shell", ["", command()], ["", command("true", { shell: "powershell" })]],
  ])("keeps both, under different names, when they differ in %s", (_, first, second) => {
    expect(new Set(groups(first, second).hooks.map(({ definition }) => definition.name)).size).toBe(2);
  });
});

it.each([
  [command('python3 "$CLAUDE_PROJECT_DIR"/.claude/guard.py strict --token abc'), "guard.py strict"],
  [command("API_KEY=s3cret npm run lint"), "npm run lint"],
  [command("node", { args: ["C:\\hooks\\run.mjs", "pre/bash"] }), "run.mjs pre/bash"],
  [http({ url: "https://chat.example/services/T01/s3cret?key=s3cret" }), "chat.example/services"],
  [{ type: "mcp_tool", server: "lint", tool: "file" }, "lint/file"],
])("names %j for what it runs, without its secrets", (handler, label) => {
  expect(readOne(handler).hooks[0].definition.name).toBe(`PreToolUse: ${label}`);
});

describe("any file", () => {
  const or = (...values) =>
    fc.oneof({ weight: 8, arbitrary: fc.constantFrom(...values) }, fc.jsonValue({ maxDepth: 1 }));
  const handler = fc.record(
    {
      type: or("command", "http", "prompt", "agent", "mcp_tool"),
      command: fc.oneof(fc.constant("true"), fc.string({ unit: fc.constantFrom(...`a./"'$()\\ ;🐢`) })),
      url: or("https://a.example/", "https://b.example/x"),
      prompt: or("Is it safe?", " "),
      timeout: or(1, 0.5, 1e9),
      if: or("", "Bash(git *)", "Ba*"),
    },
    { requiredKeys: ["type", "command", "url", "prompt"] },
  );
  const group = fc.record({ matcher: or("", "Bash", "B.*", "("), hooks: fc.array(handler, { maxLength: 4 }) });
  const events = fc.dictionary(
    fc.constantFrom("PreToolUse", "Stop", "Setup", "Other"),
    fc.array(group, { maxLength: 3 }),
  );

  it("gives valid hooks with distinct names, and accounts for every handler that it leaves out", () => {
    const property = fc.property(events, (hooks) => {
      const file = read({ hooks });
      const definitions = file.hooks.map(({ definition }) => HookDefinitionSchema.parse(definition));
      expect(definitions.flatMap(checkHook)).toEqual([]);
      expect(new Set(definitions.map(({ name }) => name)).size).toBe(definitions.length);

      const explained = [
        ...file.hooks,
        ...file.faults,
        ...file.warnings.filter(({ message }) => /^Skipped/.test(message)),
      ];
      for (const [event, groups] of Object.entries(hooks)) {
        for (const [index, group] of groups.entries()) {
          for (const position of group.hooks.keys()) {
            const own = `hooks.${event}[${index}].hooks[${position}]`;
            const above = [`hooks.${event}`, `hooks.${event}[${index}].matcher`];
            expect(explained.some(({ path }) => path.startsWith(own) || above.includes(path))).toBe(true);
          }
        }
      }
    });
    fc.assert(property, { seed: 2, numRuns: 300 });
  });

  it("is refused whole when it is cut short", () => {
    const property = fc.property(events, fc.nat(), (hooks, cut) => {
      const text = JSON.stringify({ hooks });
      expect(readSettingsFile(text.slice(0, cut % text.length))).toMatchObject({ usable: false, hooks: [] });
    });
    fc.assert(property, { seed: 3, numRuns: 200 });
  });
});

it("merges orders so that the file's swaps hold, and a side that changed nothing gives way", () => {
  const ids = [..."abcdef"];
  const order = fc.shuffledSubarray(ids, { minLength: ids.length });
  const property = fc.property(order, order, (stored, file) => {
    expect(mergedOrder(ids, stored, ids)).toEqual(stored);
    expect(mergedOrder(ids, ids, file)).toEqual(file);

    const merged = mergedOrder(ids, stored, file);
    for (const [place, id] of file.entries()) {
      for (const passed of file.slice(place).filter((later) => later < id)) {
        expect(merged.indexOf(id)).toBeLessThan(merged.indexOf(passed));
      }
    }
  });
  fc.assert(property, { seed: 4, numRuns: 200 });
});

describe("Codex's files", () => {
  const TOML = `# Mine
model = "gpt-5.5"

[[hooks.PreToolUse]]
matcher = "Bash|apply_patch|Write"

[[hooks.PreToolUse.hooks]]
type = "command"
command = "guard"
timeout = 30
onFailure = "block"

[hooks.state."/home/dev/.codex/config.toml:pre_tool_use:0:0"]
trusted_hash = "sha256:0"
`;
  const group = (matcher) => [{ matcher, hooks: [command("guard", { timeout: 30, onFailure: "block" })] }];
  const asJson = (hooks) => readHookFile(JSON.stringify({ hooks }));

  it.each([
    ["as it is", TOML],
    ["with a BOM and CRLF", `\uFEFF${TOML.replaceAll("\n", "\r\n")}`],
    ["that starts with a table", TOML.slice(TOML.indexOf("[["))],
  ])("reads config.toml %s as it reads hooks.json", (_, text) => {
    const file = readHookFile(text);
    expect(file).toEqual(asJson({ PreToolUse: group("Bash|apply_patch|Write") }));
    expect(file.hooks[0].definition).toMatchObject({
      matcher: "Bash|Edit|Write",
      timeoutMs: 30_000,
      onFailure: "block",
    });
    expect(file.warnings).toEqual([finding("hooks.PreToolUse[0].matcher", "one Write or Edit for each file")]);
  });

  it.each([
    ["^apply_patch$", "^(?:Edit|Write)$"],
    ["spawn_agent|view_image", "Agent|Read"],
    ["mcp__git__apply_patch", "mcp__git__apply_patch"],
  ])("turns the matcher %s into %s", (written, matcher) => {
    expect(asJson({ PreToolUse: group(written) }).hooks[0].definition.matcher).toBe(matcher);
  });

  it("skips the events that only Codex has", () => {
    expect(asJson({ PreModelRequest: group() }).warnings).toEqual([finding("hooks.PreModelRequest", "Only Codex")]);
  });

  it("names the line of a mistake, and quotes none of the file", () => {
    const { usable, faults } = readHookFile('token = "s3cret"\nmodel = gpt\n');
    expect({ usable, faults }).toEqual({ usable: false, faults: [finding("", "not valid TOML, on line 2")] });
    expect(faults[0].message).not.toContain("s3cret");
  });
});
