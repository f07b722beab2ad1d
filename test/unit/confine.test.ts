import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { confinedLaunch } from "../../client/device/confine/index.ts";
import { seatbelt } from "../../client/device/confine/seatbelt.ts";
import { scratchDir } from "../support/scratch.ts";

it("fails a sandboxed hook by name on a system with no sandbox", () => {
  const handler = { type: "command", command: "guard", sandbox: true };
  const hook = { id: "1", definition: { name: "mail", handler } };
  const launch = confinedLaunch(hook, handler, { cwd: "C:\\", env: {} }, { platform: "win32", isFile: () => true });
  expect(launch).toMatchObject({ cause: "not_started", notice: expect.stringContaining('"mail" did not run') });
});

it("starts sandbox-exec in a scratch folder that it then removes, with every path as a parameter", () => {
  const name = `my hooks/it's "x") (allow default).py`;
  // Stands in for sandbox-exec, which only macOS has.
  const dir = scratchDir({ [name]: "script", "stand-in": 'pwd; cat my*/*; echo; printf "%s\\n" "$@"; exit 0' });
  execFileSync("chmod", ["+x", join(dir, "stand-in")]);
  const target = join(dir, name);
  const script = seatbelt.script(join(dir, "stand-in"), {
    words: ["python3", name],
    readable: [target],
    links: [{ name, target }],
  });

  const printed = execFileSync("sh", ["-c", script.replace("/private/tmp", dir)], { encoding: "utf8" });
  const [scratch, linked, ...args] = printed.trim().split("\n");
  expect(linked).toBe("script");
  expect(args.slice(0, 7)).toEqual([
    "-D",
    `SCRATCH=${scratch}`,
    "-D",
    `READ_0=${target}`,
    "-p",
    "(version 1)",
    "(deny default)",
  ]);
  expect(args.slice(-3)).toEqual(["--", "python3", name]);
  expect(args.slice(7, -3).join()).not.toMatch(/network|allow default/);
  expect(args).toContain("(deny process-info*)");
  expect([existsSync(scratch), existsSync(target)]).toEqual([false, true]);
});
