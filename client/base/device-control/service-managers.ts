import { homedir } from "node:os";
import { join } from "node:path";

/** What starts a user's programs at login. Each runs the same shell script, and runs it again if it fails. */
export interface ServiceManager {
  file(name: string): string;
  text(name: string, script: string): string;
  program: string;
  /** The arguments of each call, in order. Starting a service that runs already leaves its device running. */
  start(name: string): string[][];
  /** With `sparesDevice`, a device that is still sending its spool must not be ended. */
  stop(name: string, sparesDevice: boolean): string[][];
}

const RESTART_SECONDS = 10;

export const systemd: ServiceManager = {
  file: (name) => join(process.env.XDG_CONFIG_HOME || join(homedir(), ".config"), "systemd/user", `${name}.service`),
  text: (_, script) => `[Unit]
Description=Hookyard's device, which judges the events of coding agents

[Service]
ExecStart=/bin/sh ${unitWord(script)}
Restart=on-failure
RestartSec=${RESTART_SECONDS}

[Install]
WantedBy=default.target
`,
  program: "systemctl",
  start: (name) => [["--user", "enable", "--now", `${name}.service`]],
  stop: (name, sparesDevice) => [["--user", "disable", ...(sparesDevice ? [] : ["--now"]), `${name}.service`]],
};

/** It ends only the script's own process group, and the device has another. */
export const launchd: ServiceManager = {
  file: (name) => join(homedir(), "Library/LaunchAgents", `${name}.plist`),
  text: (name, script) => `<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">
<plist version="1.0">
<dict>
  <key>Label</key><string>${name}</string>
  <key>ProgramArguments</key><array><string>/bin/sh</string><string>${xmlText(script)}</string></array>
  <key>RunAtLoad</key><true/>
  <key>KeepAlive</key><dict><key>SuccessfulExit</key><false/></dict>
  <key>ThrottleInterval</key><integer>${RESTART_SECONDS}</integer>
  <!-- An agent waits for each answer, and launchd slows the processor and the disk for any other type. -->
  <key>ProcessType</key><string>Interactive</string>
</dict>
</plist>
`,
  program: "launchctl",
  // The first call fails if the service is loaded already, so the second says whether it runs.
  start: (name) => [
    ["bootstrap", loginDomain(), launchd.file(name)],
    ["kickstart", `${loginDomain()}/${name}`],
  ],
  stop: (name) => [["bootout", `${loginDomain()}/${name}`]],
};

function loginDomain(): string {
  return `gui/${process.getuid?.()}`;
}

/** systemd reads C's escapes, and would expand `%` and `$` even between quotes. */
function unitWord(text: string): string {
  return JSON.stringify(text).replace(/[%$]/g, "$&$&");
}

function xmlText(text: string): string {
  return text.replace(/[&<>]/g, (character) => `&#${character.charCodeAt(0)};`);
}
