import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, it } from "vitest";
import { deviceFor, hooksOn } from "../../support/device.ts";

const GUARD = "grep -q secret /dev/stdin && { echo out >/dev/stdout; echo found >/dev/stderr; exit 2; }; exit 0";

describe.concurrent("a command opens its standard streams by name", () => {
  it.for([
    ["in shell form", { command: GUARD }],
    ["under Bash", { command: GUARD, shell: "bash" }],
    ["in exec form", { command: "sh", args: ["-c", GUARD] }],
    ["when warm", { command: GUARD, warm: true }],
  ] as const)("%s, from a fresh process and from one that waited", async ([, handler], context) => {
    const { device } = await deviceFor(context, { hooks: hooksOn("PreToolUse", handler) });
    const judge = async (text: string) => (await device.run("PreToolUse", { session_id: "s", text })).hooks;

    // The second is more than a pipe holds.
    for (const text of ["secret", `${"x".repeat(300_000)} secret`]) {
      expect(await judge(text)).toMatchObject([{ decision: "block", stderr: "found\n" }]);
      await sleep(500);
    }
    const [passed] = await judge("nothing");
    expect([passed?.exitCode, passed?.stderr ?? ""]).toEqual([0, ""]);
    if ("warm" in handler) expect(passed?.notes).toContain("A warm process took the event.");
  });
});
