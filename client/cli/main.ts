#!/usr/bin/env node
import { ApiError } from "../base/api.ts";
import { hasCode } from "../base/files.ts";
import { findingLine, warn } from "../base/output.ts";
import { reuseConnections } from "../base/spare-connection.ts";
import { createProgram } from "./program.ts";

// The reader, such as `head`, has had enough.
process.stdout.on("error", (error) => process.exit(hasCode(error, "EPIPE") ? undefined : 1));
// A log on a full disk loses its lines, which must not end a gateway or a device.
process.stderr.on("error", () => {});

reuseConnections();

try {
  await createProgram().parseAsync();
} catch (error) {
  warn(`error: ${error instanceof Error ? error.message : error}`);
  // The message gives the first fault, which is enough when there is only one.
  if (error instanceof ApiError && error.details.length > 1) warn(...error.details.map(findingLine));
  process.exitCode = 1;
}
