import { chmodSync, existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { agentOf } from "../../support/agent.ts";
import { deviceFor, hooksOn } from "../../support/device.ts";
import { sharedGateway } from "../../support/gateway.ts";
import { GUARD, hooksFile, policyFolder, publisherOf, trustingDevice } from "../../support/policy-folder.ts";
import { startReceiver } from "../../support/receiver.ts";
import { scratchDir } from "../../support/scratch.ts";

const EVENT = "on_inbound_message";

/** Gives the verdict that a message holds, or tries each line of Python in it and reports what came of them. */
const SORT_MAIL = `
import json, os, socket, sys
body = json.load(open("/dev/stdin"))["body"]

def attempt(code):
    try:
        return eval(code)
    except OSError:
        return "refused"

if "verdict" not in body:
    body = {"verdict": "respond", "response": json.dumps({name: attempt(code) for name, code in body.items()})}
print(json.dumps(body))
`;

async function mailroom(context, handler, options = {}) {
  const save = ({ api }, fields) => {
    const preprocessor = {
      handler: { type: "command", command: "python3 sort_mail.py", ...fields },
      device: "laptop",
      timeoutMs: 60_000,
    };
    return api.put("/v1/inbound", { preprocessor });
  };
  // The device runs from the home folder, as a service does.
  const home = scratchDir({ "sort_mail.py": SORT_MAIL, "diary.txt": "private", "other.py": "private" });
  const env = { API_TOKEN: "private", ...options.env };
  const { tenant, device } = await deviceFor(context, { home, root: home, env }, (tenant) => save(tenant, handler));
  await device.trustAll(...(options.trust ?? []));

  const chat = agentOf(tenant).conversation({ isNew: false });
  const receive = (body) =>
    chat.inbound({ source: "email", body }, { agent: () => "Hello", tools: { add: ({ a, b }) => a + b } });
  const attempt = async (lines) => JSON.parse((await receive(lines)).reply);
  return { tenant, device, home, receive, attempt, save: (fields) => save(tenant, fields) };
}

describe.concurrent("a sandboxed command", () => {
  it("gives all five verdicts as a Python pre-processor", async (context) => {
    const { receive } = await mailroom(context, { sandbox: true });

    expect(await receive({ verdict: "drop" })).toEqual({ verdict: "drop" });
    expect(await receive({ verdict: "store" })).toEqual({ verdict: "store", id: expect.any(String) });
    expect(await receive({ verdict: "respond", response: "Pong" })).toEqual({ verdict: "respond", reply: "Pong" });
    expect(await receive({ verdict: "run_tool", tool: "add", args: { a: 1, b: 2 } })).toMatchObject({ result: 3 });
    expect(await receive({ verdict: "pass_to_agent" })).toEqual({ verdict: "pass_to_agent", reply: "Hello" });
  });

  it.for([true, false])(
    "with sandbox %s, is kept from the home folder, the network and secrets, or is not",
    async (sandbox, context) => {
      const server = await startReceiver();
      const { attempt, home } = await mailroom(context, { sandbox });
      const tried = await attempt({
        read: `open("${home}/diary.txt").read()`,
        neighbour: `open("${home}/other.py").read()`,
        connect: `bool(socket.create_connection(("127.0.0.1", ${new URL(server.url).port})))`,
        secret: `os.environ.get("API_TOKEN")`,
        edit: `open("${home}/sort_mail.py", "a").write("#")`,
      });
      await attempt({ write: `open("${home}/left", "w").close()` });

      expect(tried).toEqual(
        sandbox
          ? { read: "refused", neighbour: "refused", connect: "refused", secret: null, edit: "refused" }
          : { read: "private", neighbour: "private", connect: true, secret: "private", edit: 1 },
      );
      expect(existsSync(join(home, "left"))).toBe(!sandbox);
    },
  );

  it.for([false, true])("gets a fresh scratch folder for each event, with warm %s", async (warm, context) => {
    const { attempt } = await mailroom(context, { sandbox: true, warm });
    const lines = {
      found: `os.path.exists("note")`,
      wrote: `open(os.environ["TMPDIR"] + "/note", "w").write("a")`,
      kept: `os.path.exists("note")`,
    };
    for (const _ of [1, 2]) expect(await attempt(lines)).toEqual({ found: false, wrote: 1, kept: true });
  });

  it("reads its whole plugin folder, and gets only the options that are not sensitive", async (context) => {
    const plugin = scratchDir({ "main.py": "import sort_mail", "sort_mail.py": SORT_MAIL });
    const options = { mode: { value: "strict" }, token: { sensitive: true } };
    const handler = { sandbox: true, command: "python3", args: ["${CLAUDE_PLUGIN_ROOT}/main.py"], options };
    const { attempt } = await mailroom(context, handler, {
      trust: ["--plugin-root", plugin, "--option", "token=private"],
    });

    const listed = `[name for name in os.environ if "OPTION" in name]`;
    expect(await attempt({ listed })).toEqual({ listed: ["CLAUDE_PLUGIN_OPTION_MODE"] });
  });

  it("reads the files that were published with it, and nothing beside them", async (context) => {
    const tenant = await sharedGateway().tenant();
    const admin = publisherOf(tenant);
    const script = 'cd "$CLAUDE_PLUGIN_ROOT"; cat words.txt "$1/diary.txt" >&2; exit 2';
    const home = scratchDir({ "diary.txt": "private" });
    const hooks = hooksFile({ ...GUARD, command: `${GUARD.command} ${home}`, sandbox: true });
    await admin.run(
      "apply",
      policyFolder("", { "hooks/hooks.json": hooks, "guard.sh": script, "words.txt": "Published" }).dir,
    );

    const device = await trustingDevice(context, tenant, admin, { home });
    await device.comesToSay("Published");
    expect(await device.says()).not.toContain("private");
  });

  it("stays in its sandbox when the gateway takes the flag off", async (context) => {
    const { attempt, save, home, device } = await mailroom(context, { sandbox: true });
    await save({ sandbox: false });

    expect(await attempt({ read: `open("${home}/diary.txt").read()` })).toEqual({ read: "refused" });
    expect((await device.status()).pendingApprovals).toHaveLength(1);
  });

  it.for([
    ["is missing", undefined, "bwrap is not on the device's PATH"],
    ["cannot make a namespace", "#!/bin/sh\necho 'bwrap: No permissions' >&2; exit 1", "bwrap: No permissions"],
  ])(
    "fails by name and does not run where bubblewrap %s",
    { skip: process.platform !== "linux" },
    async ([, bwrap, cause], context) => {
      const [bin, trail] = [scratchDir(), join(scratchDir(), "ran")];
      if (bwrap) writeFileSync(join(bin, "bwrap"), bwrap, { mode: 0o755 });
      const { tenant } = await mailroom(context, { sandbox: true, command: `echo > ${trail}` }, { env: { PATH: bin } });

      const [run] = (await tenant.trace(await tenant.send(EVENT, { source: "email", body: "Hi" }))).hooks;
      expect(run).toMatchObject({ outcome: "failed", cause: "not_started", message: expect.stringContaining(cause) });
      expect(run.message).toContain('"Inbound pre-processor"');
      expect(existsSync(trail)).toBe(false);
    },
  );

  it("blocks a tool from Node or a script of its own, and cannot read a file that it only names", async (context) => {
    const files = {
      "my hooks/guard.cjs": 'console.error("From Node"); process.exit(2)',
      "guard.sh": "#!/bin/sh\necho From the shell >&2; exit 2",
      "notes.py": "private",
    };
    const root = scratchDir(files);
    chmodSync(join(root, "guard.sh"), 0o755);
    const commands = ['node "my hooks/guard.cjs"', "./guard.sh", `cat ${root}/notes.py >&2; exit 2`];
    const hooks = hooksOn("PreToolUse", ...commands.map((command) => ({ command, sandbox: true })));
    const { device } = await deviceFor(context, { root, hooks });

    const reason = (await device.send("PreToolUse")).json.hookSpecificOutput.permissionDecisionReason;
    expect(reason).toMatch(/: From Node.*: From the shell.*: cat: /s);
    expect(reason).not.toContain(readFileSync(join(root, "notes.py"), "utf8"));
  });
});
