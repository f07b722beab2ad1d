import * as z from "zod";
import { AlertRuleInputSchema, AlertRuleNameSchema, MAX_ALERT_RULES } from "./alert.ts";
import type { StoredHook } from "./hook.ts";
import type { ImportRecord } from "./import.ts";
import type { InboundSettings } from "./inbound.ts";
import { DEFAULT_RETENTION_DAYS, MAX_RETENTION_DAYS } from "./limits.ts";
import type { McpServer, ModelSettings } from "./model.ts";
import type { PublisherList } from "./publisher.ts";
import type { Tenant } from "./tenant.ts";

/** What a settings file says about hooks as a whole. A tenant's policy binds every hook, a source's only its own. */
export const HookPolicySchema = z.strictObject({
  disableAllHooks: z.boolean().optional().describe("Switches every hook off."),
  allowedHttpHookUrls: z
    .array(z.string().max(2000))
    .max(1000)
    .optional()
    .describe(
      "If set, an http hook's URL must match one of these, such as `https://*.example.com/v1/*` or " +
        "`http://localhost:*`. A `*` stays within the scheme, host, port or path. A pattern without a path allows " +
        "any path, and `*` alone allows every URL.",
    ),
  httpHookAllowedEnvVars: z
    .array(z.string())
    .max(1000)
    .optional()
    .describe("If set, the only secrets that any hook's headers may read."),
});
export type HookPolicy = z.infer<typeof HookPolicySchema>;

export const SettingsSchema = HookPolicySchema.extend({
  judge: z
    .enum(["device", "gateway"])
    .optional()
    .describe("Who judges the sessions of a machine that has a device. The default is `device`."),
  retention: z
    .strictObject({
      days: z
        .number()
        .positive()
        .max(MAX_RETENTION_DAYS)
        .optional()
        .describe(`How long traces are kept while they fit the quota: ${DEFAULT_RETENTION_DAYS} days by default.`),
      payloads: z
        .boolean()
        .optional()
        .describe("`false` keeps only metadata, and erases the payloads and replies that are already stored."),
    })
    .optional(),
  alertRules: z
    .record(AlertRuleNameSchema, AlertRuleInputSchema)
    .refine((rules) => Object.keys(rules).length <= MAX_ALERT_RULES, `A tenant can have ${MAX_ALERT_RULES} alert rules`)
    .optional()
    .describe("The tenant's own alert rules, by name. `hookyard alerts` edits them."),
});
export type Settings = z.infer<typeof SettingsSchema>;

/** A tenant's policy: what decides how its events are judged, whoever sends them. It is never changed in place. */
export interface TenantConfig {
  tenant: Tenant;
  settings: Settings;
  /** In configured order. */
  hooks: StoredHook[];
  sources: (HookPolicy & ImportRecord & { id: string; published?: Published | undefined })[];
  mcpServers: (McpServer & { id: string })[];
  model?: ModelSettings;
  inbound?: InboundSettings;
  publishing?: Publishing | undefined;
  /** What got its URL through a reverse proxy, and so may not call a local gateway's loopback. */
  savedThroughProxy?: Record<string, true> | undefined;
  secrets: { id: string; value: string; updatedAt: string }[];
  /** Secrets that were replaced or deleted. They are still masked, and never sent. */
  retired?: { secrets: RetiredSecret[] } | undefined;
}

/** What the gateway notes of a policy folder's publication. */
export interface Published {
  digest: string;
  sequence: number;
  /** A fingerprint. */
  publisher: string;
}

/** What no rollback undoes, since machines would not follow. */
export interface Publishing {
  /** Oldest first. */
  lists: PublisherList[];
  /** By folder, the sequence of its last publication, and of the oldest that machines still take. */
  folders: { id: string; sequence: number; oldest: number }[];
}

export interface RetiredSecret {
  value: string;
  /** The first change after this time forgets it. */
  untilMs: number;
}

/** The parts that have a history. Rolling back must not revive an old secret or quota. */
export const VERSIONED_PARTS = ["settings", "hooks", "sources", "mcpServers", "model", "inbound"] as const;

/** Replaces the item with the same id where it stands, or adds it at the end. */
export function upsert<T extends { id: string }>(items: readonly T[], item: T): T[] {
  const index = items.findIndex(({ id }) => id === item.id);
  return index === -1 ? [...items, item] : items.with(index, item);
}

export function without<T extends { id: string }>(items: readonly T[], id: string): T[] {
  return items.filter((item) => item.id !== id);
}
