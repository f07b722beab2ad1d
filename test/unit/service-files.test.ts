import { spawnSync } from "node:child_process";
import { join } from "node:path";
import { expect, it } from "vitest";
import { launchd, systemd } from "../../client/base/device-control/service-managers.ts";
import { scratchDir } from "../support/scratch.ts";

const SCRIPT = `/home/Zoë O'Neil/100% "$HOME" <a&b>\\/hookyard-service.sh`;

it("gives systemd a path as one word, with nothing to expand", () => {
  expect(systemd.text("hookyard", SCRIPT).split("\n")).toEqual(
    expect.arrayContaining([
      String.raw`ExecStart=/bin/sh "/home/Zoë O'Neil/100%% \"$$HOME\" <a&b>\\/hookyard-service.sh"`,
      "Restart=on-failure",
      "WantedBy=default.target",
    ]),
  );
});

it.runIf(process.platform === "linux")("writes a unit in which systemd-analyze finds no fault", () => {
  const verify = (text) => {
    const dir = scratchDir({ "hookyard.service": text });
    const env = { PATH: process.env.PATH, HOME: dir, XDG_RUNTIME_DIR: dir };
    return spawnSync("systemd-analyze", ["--user", "verify", join(dir, "hookyard.service")], { env, encoding: "utf8" });
  };
  const unit = systemd.text("hookyard", SCRIPT);

  expect(verify(unit)).toMatchObject({ status: 0, stdout: "", stderr: "" });
  expect(verify(unit.replace("on-failure", "sometimes")).stderr).toContain("sometimes");
});

it("gives launchd a path as text, and has it start at login and after a failure", () => {
  const plist = launchd.text("hookyard", SCRIPT);
  expect(plist).toContain(`<string>/home/Zoë O'Neil/100% "$HOME" &#60;a&#38;b&#62;\\/hookyard-service.sh</string>`);
  expect(plist).toContain("<key>Label</key><string>hookyard</string>");
  expect(plist).toContain("<key>RunAtLoad</key><true/>");
  expect(plist).toContain("<key>KeepAlive</key><dict><key>SuccessfulExit</key><false/></dict>");
  expect(launchd.file("hookyard")).toMatch(/\/Library\/LaunchAgents\/hookyard\.plist$/);
  expect(launchd.start("hookyard").map(([verb]) => verb)).toEqual(["bootstrap", "kickstart"]);
});
