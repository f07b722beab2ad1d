/** What declares the hooks. Claude Code reads the same handler a little differently in each. */
export type Owner = { kind: "settings" } | { kind: "skill" } | { kind: "agent"; name: string };
