import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import type { CliOptions } from "./cli.ts";
import { startDistance } from "./distance.ts";
import { smallDisk } from "./small-disk.ts";
import { deviceIn } from "./supervised.ts";
import { invite, joinTeam } from "./team.ts";
import type { TestTenant } from "./tenant.ts";

/** A joined machine with Claude Code and Gemini CLI, a home that can fill and a line that can be cut. Linux only. */
export async function joinOnSmallDisk(tenant: TestTenant, name: string, inviter?: CliOptions) {
  const disk = await smallDisk(64);
  const line = await startDistance(tenant.url);
  onTestFinished(() => line.close().finally(disk.remove));
  for (const folder of [".claude", ".gemini"]) mkdirSync(join(disk.outside, folder));
  await joinTeam(line, await invite(tenant, [name], inviter), { home: disk.dir, under: disk.under });
  const device = deviceIn(disk.outside);
  onTestFinished(() => device.stop());
  return { disk, line, device };
}
