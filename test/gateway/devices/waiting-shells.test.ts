import { execFileSync } from "node:child_process";
import { mkdirSync, renameSync } from "node:fs";
import { describe, expect, it } from "vitest";
import { isAlive } from "../../../client/base/is-alive.ts";
import { MAX_SPARES } from "../../../client/device/spares.ts";
import { deviceFor, ended, hooksOn, type TestDevice } from "../../support/device.ts";
import { until } from "../../support/wait.ts";

/** Leaves a mark before it reads its event, and blocks with all that it can tell of its surroundings. */
const SCRIPT = `echo $$ >> ran.txt
{ cat; echo "$# $?"; env | sort; set | grep ^HOOKYARD_; } >&2; exit 2`;

function shellsOf(device: TestDevice) {
  const children = execFileSync("pgrep", ["-lfa", "-P", String(device.program.child.pid)], { encoding: "utf8" });
  const lines = children.split("\n").filter((line) => line.includes("HOOKYARD_CUE"));
  return lines.map((line) => ({ pid: Number.parseInt(line, 10), line }));
}

const waitingShell = (device: TestDevice) => until(() => shellsOf(device)[0], "a waiting shell");
const send = async (device: TestDevice, session_id = "a") => (await device.send("Stop", { session_id })).json;

describe.concurrent("a command that is not warm", () => {
  it.for([
    ["shell", { command: SCRIPT }],
    ["exec", { command: "/bin/sh", args: ["-c", SCRIPT] }],
  ] as const)("in %s form runs in a waiting shell as in a new one, and never early", async ([, hook], context) => {
    const { device } = await deviceFor(context, { hooks: hooksOn("Stop", hook) });
    const fresh = await send(device);
    const shell = await waitingShell(device);
    expect(shell.line).not.toContain("ran.txt");

    expect(await send(device)).toEqual(fresh);
    expect(fresh.reason).toContain('{"session_id":"a"}\n0 0\n');
    expect(device.lines("ran.txt").slice(1)).toEqual([`${shell.pid}`]);

    const unused = await waitingShell(device);
    await device.stop("SIGKILL");
    await ended(unused.pid);
    expect(device.lines("ran.txt")).toHaveLength(2);
  });

  it("in exec form gets the variables that a shell would drop", async (context) => {
    const hooks = hooksOn("Stop", { command: "printenv", args: ["my.reply"] });
    const { device } = await deviceFor(context, { hooks, env: { "my.reply": '{"systemMessage":"kept"}' } });
    expect(await send(device)).toEqual({ systemMessage: "kept" });
  });

  it("starts afresh if its shell was killed, or its directory replaced", async (context) => {
    const { device } = await deviceFor(context, { hooks: hooksOn("Stop", SCRIPT) });
    await send(device);
    const killed = await waitingShell(device);
    process.kill(killed.pid, "SIGKILL");
    await until(() => !isAlive(killed.pid), "the device to collect it");
    expect((await send(device)).decision).toBe("block");

    await waitingShell(device);
    renameSync(device.root, `${device.root}-old`);
    mkdirSync(device.root);
    await send(device);
    expect(device.lines("ran.txt")).toHaveLength(1);
    expect(device.program.stderr).not.toContain("is warm");
  });

  it("never takes the place of a warm command's spare", async (context) => {
    const warm = { command: "echo $$ >> started.txt; read -r event", warm: true };
    const others = Array.from({ length: MAX_SPARES + 1 }, (_, index) => `true ${index}`);
    const hooks = { ...hooksOn("UserPromptSubmit", warm), ...hooksOn("Stop", ...others) };
    const { device } = await deviceFor(context, { hooks });
    await device.send("UserPromptSubmit", { session_id: "a" });
    await device.waitForLines("started.txt", 2);

    await send(device);
    await until(() => shellsOf(device).length === MAX_SPARES - 1, "the shells to fill the other places");
    const [run] = (await device.run("UserPromptSubmit", { session_id: "a" })).hooks;
    expect(run?.notes).toEqual(["A warm process took the event."]);
  });
});
