import { execSync } from "node:child_process";
import { describe, expect, it, onTestFinished } from "vitest";
import type { TraceSummary } from "../../shared/protocol/trace.ts";
import { sharedGateway } from "../support/gateway.ts";
import { startReceiver } from "../support/receiver.ts";
import { deviceIn } from "../support/supervised.ts";
import { connect, runDevice } from "./support/device.ts";
import { Machine } from "./support/machine.ts";
import { bash, runTurn, startSession, tool } from "./support/session.ts";
import { command, group, hookyard, install, specific } from "./support/setup.ts";

const SCRIPTS = {
  "guard.py": `import json, sys
if "forbidden" in json.load(sys.stdin)["tool_input"]["command"]:
    sys.exit(print("python says no", file=sys.stderr) or 2)`,

  "policy.cjs": `const { command } = JSON.parse(require("node:fs").readFileSync(0, "utf8")).tool_input;
const say = (fields) => console.log(JSON.stringify({ hookSpecificOutput: { hookEventName: "PreToolUse", ...fields } }));
if (command.includes("denied")) say({ permissionDecision: "deny", permissionDecisionReason: "node says no" });
if (command.includes("draft")) say({ updatedInput: { command: "touch rewritten" } });`,

  "stop.sh": `grep -q '"last_assistant_message":"Too early."' || exit 0
echo '{"decision":"block","reason":"run the tests first"}'`,

  "later.sh": `grep -q background || exit 0
sleep 1.5
echo '${JSON.stringify(specific("PostToolUse", { additionalContext: "the background check passed" }))}'
touch "$CLAUDE_PROJECT_DIR/reported"`,
};

const ORDINARY_HOOKS = {
  SessionStart: group(
    command("echo on the branch of the day"),
    command('echo "export FIRST=one" > "$CLAUDE_ENV_FILE"'),
    command('echo "export SECOND=two" > "$CLAUDE_ENV_FILE"'),
  ),
  PreToolUse: group(command('python3 "$CLAUDE_PROJECT_DIR/guard.py"'), command("node policy.cjs")),
  PostToolUse: group(
    command("! grep -q sloppy || { echo the linter objects >&2; exit 2; }"),
    command("sh later.sh", { async: true, timeout: 1 }),
  ),
  Stop: group(command("sh stop.sh")),
};

const LOG_PLACE = 'echo "$PWD|$CLAUDE_PROJECT_DIR|$(flavour)" >> "$CLAUDE_PROJECT_DIR/places"';

describe("a session on the device's own machine", () => {
  it.each(["client", "device", "gateway"] as const)(
    "gets the effects of ordinary hooks where the %s judges",
    async (route) => {
      const hooks = route === "client" ? ORDINARY_HOOKS : {};
      const machine = new Machine({ permissions: { allow: ["Bash"] }, hooks });
      const { project } = machine;
      for (const [name, text] of Object.entries(SCRIPTS)) project.write(name, text);
      if (route !== "client") await connect(machine, ORDINARY_HOOKS, route);

      const session = await startSession(machine);
      onTestFinished(session.close);
      const commands = ["echo $FIRST $SECOND", "touch forbidden", "touch denied", "touch draft", "echo sloppy"];
      const turn = await session.say("Go.", ...commands.map(bash), "Too early.");

      expect(turn.modelSaw).toContain("on the branch of the day");
      expect(turn.toolResults[0]).toBe("one two");
      expect(turn.toolResults[1]).toContain("python says no");
      expect(turn.toolResults[2]).toContain("node says no");
      expect(["forbidden", "denied", "draft", "rewritten"].filter((name) => project.has(name))).toEqual(["rewritten"]);
      expect(turn.modelSaw).toContain("the linter objects");
      expect(turn.modelSaw).toContain("run the tests first");

      expect((await session.say("Go.", bash("echo background"))).modelSaw).not.toContain("background check");
      await expect.poll(() => project.has("reported")).toBe(true);
      await expect.poll(async () => (await session.say("Next.")).modelSaw).toContain("the background check passed");
      expect((await session.say("Next.")).modelSaw.match(/background check/g)).toHaveLength(1);
    },
  );

  it("keeps two projects apart: directory, environment and project hooks", async () => {
    const machine = new Machine();
    const tenant = await sharedGateway().tenant();
    const projects = { shop: machine.addProject("my shöp"), blog: machine.addProject("blog") };
    for (const [name, { dir }] of Object.entries(projects)) {
      const endpoint = await startReceiver(specific("PreToolUse", { additionalContext: `rules of the ${name}` }));
      await tenant.hook({ project: dir, handler: endpoint.handler });
    }
    await install(machine, tenant);

    const open = async (name: keyof typeof projects) => {
      const project = projects[name];
      project.write("venv/bin/flavour", `#!/bin/sh\necho "${name} $TOKEN"`);
      project.write("src/file", "");
      const env = { PATH: `${project.path("venv/bin")}:${process.env.PATH}`, TOKEN: `secret-of-${name}` };
      const session = await startSession(machine, { project, env });
      onTestFinished(session.close);
      await session.say("Hello.");
      return session;
    };
    const [shop, blog] = await Promise.all([open("shop"), open("blog")]);
    // Only now, so that it has to learn of sessions that are already running.
    await runDevice(machine, tenant, { PreToolUse: group(command(LOG_PLACE)) });

    const turns = await Promise.all([shop.say("Go.", bash("cd src"), bash("true")), blog.say("Go.", bash("true"))]);

    const [shopDir, blogDir] = [projects.shop.dir, projects.blog.dir];
    expect(projects.shop.read("places")).toBe(
      `${shopDir}|${shopDir}|shop secret-of-shop\n${shopDir}/src|${shopDir}|shop secret-of-shop\n`,
    );
    expect(projects.blog.read("places")).toBe(`${blogDir}|${blogDir}|blog secret-of-blog\n`);
    const rules = turns.map(({ modelSaw }) => [...new Set(modelSaw.match(/rules of the \w+/g))]);
    expect(rules).toEqual([["rules of the shop"], ["rules of the blog"]]);

    const traces = await tenant.api.list<TraceSummary>("/v1/traces");
    const whole = await Promise.all(traces.map(({ id }) => tenant.trace(id)));
    expect(whole.map(({ event }) => event)).toContain("SessionStart");
    expect(JSON.stringify(whole)).not.toContain("secret-of");
  });

  it("runs hooks in a worktree that the session entered, and never in a directory that an event only claims", async () => {
    const machine = new Machine({ permissions: { allow: ["Bash", "EnterWorktree"] } });
    const { project } = machine;
    execSync("git init -q && git -c user.name=test -c user.email=test@example.com commit -q --allow-empty -m first", {
      cwd: project.dir,
    });
    const tenant = await connect(machine, { PreToolUse: group(command('pwd >> "$HOME/places"')) });

    const { result } = await runTurn(machine, [tool("EnterWorktree", { name: "side" }), bash("true")]);
    const key = deviceIn(machine.dir).connection.ingestKey;
    const forged = { session_id: result.session_id, cwd: machine.addProject("elsewhere").dir, tool_name: "Bash" };
    await tenant.send("PreToolUse", forged, { key });

    const places = [project.dir, project.path(".claude/worktrees/side"), project.dir];
    expect(machine.read("places")).toBe(`${places.join("\n")}\n`);
  });

  it("passes exports from CwdChanged and FileChanged hooks to later commands", async () => {
    const machine = new Machine();
    const { project } = machine;
    project.write("api/.envrc", "export STAGE=one");
    const load = command('cat .envrc > "$CLAUDE_ENV_FILE"');
    await connect(machine, { CwdChanged: group(load), FileChanged: [{ matcher: ".envrc", hooks: [load] }] });

    const session = await startSession(machine);
    onTestFinished(session.close);
    const stage = async () => (await session.say("Go.", bash("echo $STAGE"))).toolResults[0];
    await session.say("Go.", bash("cd api"));
    await expect.poll(stage).toBe("one");

    const afterEdit = () => project.write("api/.envrc", "export STAGE=two") && stage();
    await expect.poll(afterEdit, { interval: 1500 }).toBe("two");
  });

  it("knows the session for InstructionsLoaded, which does not wait for SessionStart", async () => {
    const machine = new Machine();
    machine.project.write("CLAUDE.md", "Be brief.");
    await connect(machine, { InstructionsLoaded: group(command('pwd >> "$HOME/places"')) });

    await runTurn(machine, []);
    await expect.poll(() => machine.read("places")).toBe(`${machine.project.dir}\n`);
  });

  it("runs a hook whose native copy is in a file that the client skips", async () => {
    const hooks = { PreToolUse: group(command('echo ran >> "$HOME/runs"')) };
    const machine = new Machine();
    await connect(machine, hooks);

    for (const text of [`// ours\n${JSON.stringify({ hooks })}`, { hooks, permissions: { allow: "Bash" } }]) {
      machine.project.write(".claude/settings.json", text);
      machine.write("runs", "");
      await runTurn(machine, [bash("true")]);
      expect(machine.read("runs")).toBe("ran\n");
    }
  });

  it("fires no hook twice", async () => {
    const count = (name: string) => ({ PreToolUse: group(command(`echo ${name} >> "$HOME/runs"`)) });
    const machine = new Machine({ permissions: { allow: ["Bash"] }, hooks: count("user") });
    const tenant = await sharedGateway().tenant();
    const shared = machine.project.write(".claude/settings.json", { hooks: count("project") });
    await hookyard(machine, ["import", shared], tenant.env);
    await install(machine, tenant);
    await runDevice(machine, tenant, count("extra"));

    const runs = async (...args: string[]) => {
      machine.write("runs", "");
      await runTurn(machine, [bash("true")], { args });
      return machine.read("runs").trim().split("\n").sort();
    };
    expect(await runs()).toEqual(["extra", "project", "user"]);
    expect(await runs("--settings", "../device-hooks.json")).toEqual(["extra", "project", "user"]);
    expect(await runs(`--settings=${JSON.stringify({ hooks: count("extra") })}`)).toEqual(["extra", "project", "user"]);
  });
});
