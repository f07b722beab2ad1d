import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { addDirectory, type SessionRecord, writeRecord } from "../../../client/agents/session-records.ts";
import { deviceFor, hooksOn, type TestDevice } from "../../support/device.ts";
import { scratchDir } from "../../support/scratch.ts";

const REPORT = 'echo "$(pwd)|$CLAUDE_PROJECT_DIR|$WHO|$CLAUDE_ENV_FILE" >&2';

/** Leaves what the SessionStart forwarder would leave. */
function announce(device: TestDevice, sessionId: string, projectRoot: string, more: Partial<SessionRecord> = {}) {
  process.env.HOOKYARD_HOME = join(device.home, ".hookyard");
  const env = { PATH: process.env.PATH as string, WHO: sessionId };
  writeRecord(sessionId, {
    clientPid: process.pid,
    projectRoot,
    directories: [projectRoot],
    env,
    settingsFiles: [],
    ...more,
  });
}

async function reports(device: TestDevice, event: string, body: object) {
  return (await device.run(event, body)).hooks.map(
    ({ stderr, skipReason, cause }) => stderr?.trim() ?? skipReason ?? cause,
  );
}

describe.concurrent("a session on the device's machine", () => {
  it("gets its own directory and environment, and `cloud` does not apply", async (context) => {
    const hooks = hooksOn("Stop", { command: REPORT, cloud: "skip" });
    const { device } = await deviceFor(context, { hooks, env: { WHO: "device" } });
    const [one, two] = [scratchDir({ "a b/file": "" }), scratchDir()];
    announce(device, "one", one);
    addDirectory("one", join(one, "a b"));
    announce(device, "two", two);

    expect(await reports(device, "Stop", { session_id: "one" })).toEqual([`${one}/a b|${one}|one|`]);
    expect(await reports(device, "Stop", { session_id: "two" })).toEqual([`${two}|${two}|two|`]);
    expect(await reports(device, "Stop", { session_id: "two", cwd: one })).toEqual([`${two}|${two}|two|`]);
    expect(await reports(device, "Stop", { session_id: "remote" })).toEqual(["not_applicable"]);
  });

  it("gives an environment file only on the events that have one", async (context) => {
    const { device } = await deviceFor(context, {
      hooks: { ...hooksOn("SessionStart", REPORT), ...hooksOn("Stop", REPORT) },
    });
    const envDirectory = scratchDir();
    announce(device, "one", device.root, { envDirectory });

    expect(String(await reports(device, "SessionStart", { session_id: "one" }))).toContain(`|${envDirectory}/`);
    expect(String(await reports(device, "Stop", { session_id: "one" }))).toMatch(/\|$/);
  });

  it("is not lent to another sender who gives its id", async (context) => {
    const { tenant, device } = await deviceFor(context, { env: { WHO: "device" } }, (tenant) =>
      tenant.hook({ event: "Stop", device: "laptop", handler: { type: "command", command: REPORT } }),
    );
    await device.trustAll();
    announce(device, "one", scratchDir());

    const { hooks } = await tenant.trace(await tenant.send("Stop", { session_id: "one" }));
    expect(hooks[0]?.stderr).toBe(`${device.root}|${device.root}|device|\n`);
  });

  it("has no hook run twice, and none of another project", async (context) => {
    const say = (word: string) => `echo ${word} >&2`;
    const home = scratchDir({ ".claude/settings.json": { hooks: hooksOn("Stop", say("user")) } });
    const files = { ".claude/settings.local.json": { hooks: hooksOn("Stop", say("local")) } };
    const project = scratchDir({ "settings.json": { hooks: hooksOn("Stop", say("team"), say("gate")) } });
    const { device } = await deviceFor(
      context,
      { home, files, hooks: hooksOn("Stop", say("named")) },
      async (tenant) => {
        await tenant.hook({ event: "Stop", handler: { type: "command", command: say("team") } });
        await tenant.hook({ event: "Stop", onFailure: "block", handler: { type: "command", command: say("gate") } });
      },
    );
    await device.trustAll();
    const settingsFiles = [join(home, ".claude/settings.json"), join(project, "settings.json")];
    announce(device, "one", project, { settingsFiles });

    // The project's copy of the gate fails open, so it does not stand in for the tenant's.
    expect(await reports(device, "Stop", { session_id: "one" })).toEqual([
      "duplicate",
      "gate",
      "duplicate",
      "project",
      "named",
    ]);
    expect(await reports(device, "Stop", { session_id: "remote" })).toEqual(["team", "gate", "user", "local", "named"]);
  });
});
