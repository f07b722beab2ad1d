import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { runInNewContext } from "node:vm";
import { ROOT } from "../../../scripts/wrangler-config.ts";
import { AlertRuleInputSchema } from "../../../shared/protocol/alert.ts";
import { SettingsSchema } from "../../../shared/protocol/config.ts";
import { McpServerSchema, ModelSettingsSchema } from "../../../shared/protocol/model.ts";
import { QuotasSchema } from "../../../shared/protocol/tenant.ts";
import { page, table } from "./markdown.ts";
import { fieldTable } from "./schema.ts";

/** `@limit Topic: What it bounds`, as the last line of the comment on a constant or on a member of one. */
const LIMIT = /@limit ([^:\n]+): (.+?)\s+\*\/\s+(?:export )?(?:const )?(\w+)(?: =|:) (.+)[;,]$/gm;

/** By the end of a constant's name, from the largest. */
const UNITS = {
  BYTES: { GB: 1e9, MiB: 2 ** 20, MB: 1e6, KiB: 2 ** 10, bytes: 1 },
  MS: { h: 3_600_000, min: 60_000, s: 1000, ms: 1 },
  CHARS: { characters: 1 },
};

export function settingsPage() {
  const limits = limitsInSource();
  const topics = [...new Set(limits.map(({ topic }) => topic))].sort();

  return page(
    "Settings and limits",
    "## Settings",
    "`hookyard settings set` and `PATCH /v1/settings` take these.",
    fieldTable(SettingsSchema),
    "## The model",
    "`PUT /v1/model` sets the account that `prompt` and `agent` hooks use.",
    fieldTable(ModelSettingsSchema),
    "## MCP servers",
    "`PUT /v1/mcp-servers/{name}` sets a server for `mcp_tool` hooks.",
    fieldTable(McpServerSchema),
    "## Alert rules",
    "`hookyard alerts set` takes these.",
    fieldTable(AlertRuleInputSchema),
    "## Quotas",
    "The operator sets these with `hookyard tenants set TENANT quotas.FIELD=VALUE`.",
    fieldTable(QuotasSchema),
    "## Limits",
    ...topics.map((topic) =>
      table(
        [topic, "At most"],
        limits.filter((limit) => limit.topic === topic).map(({ what, amount }) => [what, amount]),
      ),
    ),
  );
}

/** Read as text, since most of these constants are private, and some are in modules that only a Worker can load. */
function limitsInSource() {
  const sources = ["shared/protocol", "shared/core", "shared/platform", "workers", "client"]
    .flatMap((folder) =>
      readdirSync(join(ROOT, folder), { recursive: true, encoding: "utf8" })
        .sort()
        .map((name) => join(ROOT, folder, name)),
    )
    .filter((path) => path.endsWith(".ts"));

  return sources.flatMap((path) => {
    const source = readFileSync(path, "utf8");
    const found = [...source.matchAll(LIMIT)];
    if (found.length !== source.split("* @limit").length - 1) throw new Error(`${path} has a @limit of another form.`);
    return found.map(([, topic, what, name, expression]) => ({
      topic,
      what,
      amount: withUnit(name, runInNewContext(expression, { KIB: 2 ** 10, MIB: 2 ** 20 })),
    }));
  });
}

function withUnit(name: string, value: number) {
  const units = Object.entries<number>(UNITS[name.split("_").at(-1) as string] ?? {});
  const [unit, size] = units.find(([, size]) => value % size === 0) ?? ["", 1];
  return `${(value / size).toLocaleString("en")} ${unit}`.trim();
}
