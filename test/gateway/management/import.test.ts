import { describe, expect, it } from "vitest";
import { hooksOn } from "../../support/device.ts";
import { sharedGateway } from "../../support/gateway.ts";
import { bash } from "../../support/payloads.ts";
import { startReceiver } from "../../support/receiver.ts";
import { scratchDir } from "../../support/scratch.ts";

const DENY = { decision: "block", reason: "No." };

const command = (text, more = {}) => ({ type: "command", command: text, ...more });
const fileOf = (...handlers) => ({ hooks: { PreToolUse: [{ matcher: "Bash", hooks: handlers }] } });
const importInto = (tenant, file, query = "source=a") => tenant.request("POST", `/v1/hooks/import?${query}`, file);
const namesOf = (hooks) => hooks.map(({ name }) => name.replace("PreToolUse: ", ""));
const isDenied = async (tenant, options) =>
  (await tenant.send("PreToolUse", bash("ls"), options)).text.includes("deny");

describe.concurrent("import", () => {
  it("puts a saved file's hooks in force, and changes nothing the second time", async () => {
    const tenant = await sharedGateway().tenant();
    const { handler } = await startReceiver(DENY);
    const saved = `\uFEFF// Our guard\r\n${JSON.stringify(fileOf({ ...handler, secret: "s3cret", timeout: 20 }))}\r\n`;

    const first = await importInto(tenant, saved);
    const hooks = await tenant.api.list("/v1/hooks");
    const second = await importInto(tenant, saved);

    expect(first.json).toMatchObject({ imported: 1, added: [{ id: hooks[0].id }] });
    expect(hooks).toMatchObject([{ timeoutMs: 20_000, origin: { source: "a", path: "hooks.PreToolUse[0].hooks[0]" } }]);
    expect(second.json).toMatchObject({ imported: 1, added: [], changed: [], removed: [] });
    expect(second.headers.get("etag")).toBe(first.headers.get("etag"));
    expect(await tenant.api.list("/v1/hooks")).toEqual(hooks);
    expect(await isDenied(tenant)).toBe(true);
  });

  it("says once that a plugin's hooks run twice where the plugin is enabled", async () => {
    const tenant = await sharedGateway().tenant();
    const file = fileOf(
      command('"${CLAUDE_PLUGIN_ROOT}/a.sh"'),
      command("node", { args: ["${CLAUDE_PLUGIN_ROOT}/b.js"] }),
    );

    expect((await importInto(tenant, file)).json).toMatchObject({
      imported: 2,
      warnings: [{ path: "hooks", message: expect.stringContaining("runs twice") }],
    });
    expect((await importInto(tenant, fileOf(command("true")))).json.warnings).toEqual([]);
  });

  it("says how to avoid that for a plugin that has only a signed http hook", async () => {
    const tenant = await sharedGateway().tenant();
    const cwd = scratchDir({
      ".claude-plugin/plugin.json": { name: "audit" },
      "hooks/hooks.json": fileOf({ type: "http", url: "https://audit.example/", secret: "s3cret" }),
    });

    const { stdout } = await tenant.cli(["import", "hooks/hooks.json"], { cwd });
    expect(stdout).toMatch(/secret.*runs twice.*disable the plugin/);
  });

  it("previews the changes, then makes them where the hooks stand", async () => {
    const tenant = await sharedGateway().tenant();
    await importInto(tenant, fileOf(command("one"), command("two"), command("three")));
    const own = await tenant.hook({ name: "own", handler: command("own") });
    const [one, two, three] = await tenant.api.list("/v1/hooks");
    await tenant.api.post("/v1/hooks/reorder", { ids: [one.id, own.id, two.id, three.id] });

    const next = fileOf(command("zero"), command("one", { timeout: 5 }), command("three"), command("four"));
    const preview = await importInto(tenant, next, "source=a&dryRun=true");
    expect(namesOf(preview.json.added)).toEqual(["zero", "four"]);
    expect(preview.json).toMatchObject({ changed: [{ id: one.id, fields: ["timeoutMs"] }], removed: [{ id: two.id }] });
    expect(namesOf(await tenant.api.list("/v1/hooks"))).toEqual(["one", "own", "two", "three"]);

    await importInto(tenant, next);
    const after = await tenant.api.list("/v1/hooks");
    expect(namesOf(after)).toEqual(["zero", "one", "own", "three", "four"]);
    expect([after[1].id, after[3].id]).toEqual([one.id, three.id]);
  });

  it("refuses a file with faults and keeps the stored hooks in force, unless the import is partial", async () => {
    const tenant = await sharedGateway().tenant();
    const { handler } = await startReceiver(DENY);
    await importInto(tenant, fileOf(handler));
    const faulty = fileOf({ type: "script" }, { ...handler, headers: { "webhook-id": "x" } }, command("good"));

    const refused = await importInto(tenant, faulty);
    expect(refused.status).toBe(422);
    expect(refused.json.error.message).toContain('Unknown hook type "script"');
    expect(refused.json.error.details.map(({ path }) => path)).toEqual([
      "hooks.PreToolUse[0].hooks[0].type",
      'hooks.PreToolUse[0].hooks[1].headers["webhook-id"]',
    ]);
    for (const unusable of ["", '{"hooks": {', Buffer.from("{}\xff", "latin1")]) {
      expect((await importInto(tenant, unusable, "source=a&partial=true")).json).toHaveProperty("error");
    }
    expect(await isDenied(tenant)).toBe(true);

    const partial = await importInto(tenant, faulty, "source=a&partial=true");
    expect(partial.json.imported).toBe(1);
    expect(partial.json.warnings.map(({ message }) => message.slice(0, 9))).toEqual(["Left out.", "Left out."]);
  });

  it("binds a file's policy to its own source, and warns of a hook that two sources share", async () => {
    const tenant = await sharedGateway().tenant();
    const receiver = await startReceiver(DENY);
    await importInto(tenant, { ...fileOf(receiver.handler), disableAllHooks: true }, "source=off");
    await importInto(tenant, { ...fileOf(receiver.handler), allowedHttpHookUrls: [] }, "source=listed");
    const { json } = await importInto(tenant, fileOf(receiver.handler), "source=plain");

    const { hooks } = await tenant.trace(await tenant.send("PreToolUse", bash("ls")));
    expect(hooks).toMatchObject([{ skipReason: "all_disabled" }, { cause: "url_refused" }, { decision: "block" }]);
    expect(json.warnings).toMatchObject([{ message: expect.stringContaining('of the source "listed"') }]);
  });

  it("runs a handler once when two of its matchers select an event", async () => {
    const tenant = await sharedGateway().tenant();
    const receiver = await startReceiver();
    const groups = ["Bash", "Bash|Write"].map((matcher) => ({ matcher, hooks: [receiver.handler] }));

    expect((await importInto(tenant, { hooks: { PreToolUse: groups } })).json.imported).toBe(2);
    await tenant.send("PreToolUse", bash("ls"));
    expect(receiver.requests).toHaveLength(1);
  });

  it("limits the hooks to a project", async () => {
    const tenant = await sharedGateway().tenant();
    const { handler } = await startReceiver(DENY);
    await importInto(tenant, fileOf(handler), "source=a&project=/srv/shop");

    expect(await isDenied(tenant, { headers: { "hookyard-project-root": "/srv/shop" } })).toBe(true);
    expect(await isDenied(tenant, { headers: { "hookyard-project-root": "/srv/blog" } })).toBe(false);
  });

  it("keeps a signing secret that was set after the import", async () => {
    const tenant = await sharedGateway().tenant();
    const receiver = await startReceiver();
    const { json } = await importInto(tenant, fileOf(receiver.handler));
    await tenant.api.patch(`/v1/hooks/${json.added[0].id}`, { handler: { secret: "s3cret" } });

    expect((await importInto(tenant, fileOf(receiver.handler))).json.changed).toEqual([]);
    await tenant.send("PreToolUse", bash("ls"));
    expect(receiver.requests[0].headers).toHaveProperty("webhook-signature");
  });
});

describe.concurrent("importing again", () => {
  const edited = async (file, patch) => {
    const tenant = await sharedGateway().tenant();
    const { id } = (await importInto(tenant, file)).json.added[0];
    await tenant.api.patch(`/v1/hooks/${id}`, patch);
    return { tenant, id, read: () => tenant.api.get(`/v1/hooks/${id}`) };
  };

  it("keeps a guard failing closed when the file has not changed", async () => {
    const file = fileOf(command("guard"));
    const { tenant, id } = await edited(file, { onFailure: "block" });

    const { json } = await importInto(tenant, file);
    expect(await isDenied(tenant)).toBe(true);
    expect(json).toMatchObject({ changed: [], kept: [{ id, fields: ["onFailure"] }], warnings: [] });
  });

  it("takes the fields that the file changed, and keeps every other edit", async () => {
    const http = (headers, more) => ({ type: "http", url: "https://a.example/", headers, ...more });
    const edits = { name: "mine", enabled: false, matcher: "Edit", timeoutMs: 7, handler: { headers: { B: "mine" } } };
    const { tenant, read } = await edited(fileOf(http({ A: "1", C: "1" }, { timeout: 1 })), edits);

    await importInto(tenant, fileOf(http({ A: "2" }, { timeout: 2 })));
    const { handler, ...hook } = await read();
    expect(hook).toMatchObject({ name: "mine", enabled: false, matcher: "Edit", timeoutMs: 2000 });
    expect(handler.headers).toEqual({ A: "2", B: "mine" });
  });

  it("keeps a hook's id and edits when its command changes", async () => {
    const { tenant, read } = await edited(fileOf(command("old"), command("other")), { onFailure: "block" });
    await importInto(tenant, fileOf(command("new"), command("other")));
    expect(await read()).toMatchObject({ handler: { command: "new" }, onFailure: "block" });
  });

  it("says what it weakens", async () => {
    const tenant = await sharedGateway().tenant();
    await importInto(tenant, { ...fileOf(command("guard", { onFailure: "block" })), allowedHttpHookUrls: [] });

    const { json } = await importInto(tenant, fileOf(command("guard", { if: "Bash(git *)" })), "source=a&dryRun=true");
    expect(json.warnings.map(({ message }) => message)).toEqual([
      "This weakens the source: the list is gone.",
      'This weakens "PreToolUse: guard": a failure no longer blocks; its if is "Bash(git *)", where it had none.',
    ]);
  });

  it.for([
    ["Bash|Write", 0],
    ["*", 0],
    ["Write", 1],
  ])("counts the matcher %s, in place of Bash, as %i weakenings", async ([matcher, count]) => {
    const tenant = await sharedGateway().tenant();
    await importInto(tenant, fileOf(command("guard")));
    const { json } = await importInto(tenant, { hooks: { PreToolUse: [{ matcher, hooks: [command("guard")] }] } });
    expect([json.changed.length, json.warnings.length]).toEqual([1, count]);
  });

  it("sends no credential to a hook's new address", async () => {
    const at = (url) => fileOf({ type: "http", name: "guard", url });
    const { tenant, read } = await edited(at("https://a.example/"), {
      handler: { secret: "s", headers: { Key: "k" } },
    });

    const { json } = await importInto(tenant, at("https://b.example/"));
    expect((await read()).handler).toEqual({ type: "http", url: "https://b.example/" });
    expect(json.warnings[0].message).toContain("no longer signed; the header Key is no longer sent");
  });

  it("keeps an order and a deletion made by hand, until it is told to overwrite", async () => {
    const tenant = await sharedGateway().tenant();
    const file = (...names) => fileOf(...names.map((name) => command(name)));
    const order = async () => namesOf(await tenant.api.list("/v1/hooks"));
    const [a, b, c, d] = (await importInto(tenant, file("a", "b", "c", "d"))).json.added;
    await tenant.api.post("/v1/hooks/reorder", { ids: [c.id, a.id, b.id] });
    await tenant.api.delete(`/v1/hooks/${d.id}`);

    const { json } = await importInto(tenant, file("a", "b", "c", "d"));
    expect(await order()).toEqual(["c", "a", "b"]);
    expect(json.warnings).toMatchObject([{ message: expect.stringContaining("was deleted") }]);
    await importInto(tenant, file("b", "a", "c", "d"));
    expect(await order()).toEqual(["c", "b", "a"]);
    await importInto(tenant, file("b", "a", "c", "d"), "source=a&overwrite=true");
    expect(await order()).toEqual(["b", "a", "c", "d"]);
  });

  it("refuses a change that an edit makes invalid", async () => {
    const { tenant } = await edited(fileOf(command("guard")), { mode: "blocking" });
    const { status, json } = await importInto(tenant, fileOf(command("guard", { async: true })));
    expect([status, json.error.message]).toEqual([422, expect.stringContaining("clashes with an edit")]);
  });

  it("remembers what a file of a thousand hooks said", async () => {
    const tenant = await sharedGateway().tenant();
    const more = { if: "Bash(git *)", timeout: 5, onFailure: "block", statusMessage: "x", args: [] };
    const file = fileOf(...Array.from({ length: 1000 }, (_, index) => command(`guard${index}`, more)));
    expect((await importInto(tenant, file)).json.imported).toBe(1000);
  });
});

describe.concurrent("files other than settings", () => {
  const markdown = (url, more = "") => `---
name: reviewer
description: Use when: reviewing
hooks:
  PreToolUse:
    - hooks:
        - { type: http, url: "${url}", once: true }
${more}---
Review the code.
`;

  it("runs a skill's hook once a session", async () => {
    const tenant = await sharedGateway().tenant();
    const receiver = await startReceiver();
    const cwd = scratchDir({ "review/SKILL.md": markdown(receiver.url) });

    expect(await tenant.cli(["import", "review/SKILL.md"], { cwd })).toMatchObject({ code: 0, stderr: "" });
    for (const session_id of ["a", "a", "b"]) await tenant.send("PreToolUse", bash("ls", { session_id }));
    expect(receiver.requests.map(({ json }) => json.session_id)).toEqual(["a", "b"]);
  });

  it("runs an agent's hooks inside that agent only, every time, and its Stop hook when it ends", async () => {
    const tenant = await sharedGateway().tenant();
    const receiver = await startReceiver();
    const stop = `  Stop:\n    - hooks: [{ type: http, url: "${receiver.url}" }]\n`;
    const cwd = scratchDir({ ".claude/agents/reviewer.md": markdown(receiver.url, stop) });

    expect(await tenant.cli(["import", ".claude/agents/reviewer.md"], { cwd })).toMatchObject({ code: 0, stderr: "" });
    for (const agent_type of [undefined, "other", "reviewer", "reviewer"]) {
      await tenant.send("PreToolUse", bash("ls", { agent_type }));
    }
    await tenant.send("Stop");
    await tenant.send("SubagentStop", { session_id: "a", agent_type: "reviewer" });
    expect(receiver.requests.map(({ json }) => json.agent_type)).toEqual(["reviewer", "reviewer", "reviewer"]);
  });

  it("reads the hooks in a plugin's manifest, or names the file that has them", async () => {
    const tenant = await sharedGateway().tenant();
    expect((await importInto(tenant, { name: "p", hooks: fileOf(command("guard")) })).json.imported).toBe(1);
    expect((await importInto(tenant, { hooks: "./hooks/a.json" })).json.error.message).toContain("./hooks/a.json");
  });

  it("advises escaping the quotes inside a command", async () => {
    const { json } = await importInto(
      await sharedGateway().tenant(),
      '{"command":"sh "$CLAUDE_PROJECT_DIR/a.sh" stop"}',
    );
    expect(json.error.message).toContain("column 17: a double quote ends the string too early. Escape each one");
  });
});

describe.concurrent("export", () => {
  it("gives a file that imports again as the same hooks", async () => {
    const tenant = await sharedGateway().tenant();
    const http = {
      type: "http",
      url: "https://a.example/",
      headers: { Authorization: "Bearer $T" },
      allowedEnvVars: ["T"],
    };
    const file = fileOf(command("a", { if: "Bash(git *)", timeout: 0.25, onFailure: "block" }), http);
    const hooks = {
      ...file.hooks,
      Stop: [{ hooks: [{ type: "prompt", prompt: "Done?" }, command("b", { async: true })] }],
    };
    await tenant.api.put("/v1/secrets/T", { value: "made-up" });
    await tenant.api.put("/v1/model", { apiKey: "made-up-model-key" });
    await importInto(tenant, { hooks, httpHookAllowedEnvVars: ["T"] });

    const exported = await tenant.api.get("/v1/hooks/export?source=a");
    expect(exported).toMatchObject({ hooks, httpHookAllowedEnvVars: ["T"] });
    expect(exported).not.toHaveProperty("notExported");
    const unchanged = { imported: 4, warnings: [], added: [], changed: [], removed: [] };
    expect((await importInto(tenant, exported)).json).toMatchObject(unchanged);
  });

  it("holds no secret, and says what it could not express", async () => {
    const tenant = await sharedGateway().tenant();
    const handler = { type: "http", url: "https://a.example/", secret: "s3cret", headers: { "X-Api-Key": "s3cret" } };
    await tenant.hook({ name: "signed", stage: 1, handler });
    await tenant.hook({ name: "off", enabled: false, handler });
    await tenant.hook({ name: "trial", mode: "shadow", handler });
    await tenant.hook({ name: "chat", event: "pre_query", handler });

    const { json, text } = await tenant.request("GET", "/v1/hooks/export");
    expect(text).not.toMatch(/s3cret|redacted/);
    expect(json.notExported).toEqual([
      { hook: "signed", message: "Exported without stage, its signing secret, the header X-Api-Key." },
      { hook: "off", message: expect.stringContaining("switched off") },
      { hook: "trial", message: expect.stringContaining("shadow") },
      { hook: "chat", message: expect.stringContaining("conversation event") },
    ]);
    const other = await sharedGateway().tenant();
    expect((await importInto(other, json)).json).toMatchObject({ added: [{ name: "signed" }], warnings: [] });
  });
});

it("loses no hook to the import of a wrong file", async () => {
  const tenant = await sharedGateway().tenant();
  const importing = async (file) => (await tenant.request("POST", "/v1/hooks/import?source=team", file)).status;
  await importing({ hooks: hooksOn("Stop", "true") });

  expect([await importing({ tool_name: "Bash" }), (await tenant.api.list("/v1/hooks")).length]).toEqual([422, 1]);
  expect([await importing({ hooks: {} }), (await tenant.api.list("/v1/hooks")).length]).toEqual([200, 0]);
});
