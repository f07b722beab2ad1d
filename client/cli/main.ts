#!/usr/bin/env node
import { Command } from "commander";
import { description, version } from "../../package.json";
import { ApiError } from "../base/api.ts";
import { hasCode } from "../base/files.ts";
import { findingLine, warn } from "../base/output.ts";
import * as agents from "./commands/agents.ts";
import * as backtest from "./commands/backtest.ts";
import * as consoleLink from "./commands/console.ts";
import * as deliveries from "./commands/deliveries.ts";
import * as device from "./commands/device.ts";
import * as except from "./commands/except.ts";
import * as explain from "./commands/explain.ts";
import * as hooks from "./commands/hooks.ts";
import * as importHooks from "./commands/import.ts";
import * as keys from "./commands/keys.ts";
import * as messages from "./commands/messages.ts";
import * as packs from "./commands/packs.ts";
import * as secrets from "./commands/secrets.ts";
import * as send from "./commands/send.ts";
import * as serve from "./commands/serve.ts";
import * as sessions from "./commands/sessions.ts";
import * as settings from "./commands/settings.ts";
import * as shadow from "./commands/shadow.ts";
import * as stats from "./commands/stats.ts";
import * as tail from "./commands/tail.ts";
import * as tenants from "./commands/tenants.ts";
import * as traces from "./commands/traces.ts";
import * as versions from "./commands/versions.ts";
import { refuseUnknownSubcommands } from "./options.ts";

// Every command pays for what these files import, so each loads its libraries inside its action.
const COMMANDS = [
  serve,
  packs,
  importHooks,
  send,
  agents,
  device,
  consoleLink,
  tail,
  traces,
  stats,
  explain,
  hooks,
  backtest,
  except,
  shadow,
  versions,
  settings,
  keys,
  secrets,
  sessions,
  tenants,
  deliveries,
  messages,
];

const program = new Command("hookyard").description(description).version(version);
for (const { register } of COMMANDS) register(program);
for (const group of program.commands) if (group.commands.length > 0) refuseUnknownSubcommands(group);

// The reader, such as `head`, has had enough.
process.stdout.on("error", (error) => process.exit(hasCode(error, "EPIPE") ? undefined : 1));
// A log on a full disk loses its lines, which must not end a gateway or a device.
process.stderr.on("error", () => {});

try {
  await program.parseAsync();
} catch (error) {
  warn(`error: ${error instanceof Error ? error.message : error}`);
  // The message gives the first fault, which is enough when there is only one.
  if (error instanceof ApiError && error.details.length > 1) warn(...error.details.map(findingLine));
  process.exitCode = 1;
}
