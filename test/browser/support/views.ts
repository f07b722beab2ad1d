import type { Page } from "playwright-core";
import { button, field, settled, shown } from "./console.ts";
import type { sampleTenant } from "./sample-tenant.ts";

type Sample = Awaited<ReturnType<typeof sampleTenant>>;

interface View {
  path: string | ((sample: Sample) => string);
  /** Brings up the dialog or detail to look at. */
  open?(page: Page): Promise<unknown>;
  /** Text that is there once the view has its data. */
  shows: string;
}

const press = (name: string) => (page: Page) => button(page, name).first().click();

const SETTINGS_FILE = JSON.stringify({
  hooks: { Stop: [{ matcher: "Bash", hooks: [{ type: "command", command: "npm test", colour: "red" }] }] },
});

/** Every page of the console, and each larger dialog. */
export const VIEWS: Record<string, View> = {
  activity: { path: "activity", shows: "git push --force origin main" },
  "activity by hook": { path: "activity/hooks", shows: "no-force-push" },
  "blocked trace": {
    path: ({ blocked }) => `activity/${blocked.id}`,
    open: (page) => page.locator("summary", { hasText: "no-force-push" }).click(),
    shows: "HTTP status",
  },
  "rewritten trace": { path: ({ rewritten }) => `activity/${rewritten.id}`, shows: "as the hooks left it" },
  "test event": { path: "activity", open: press("Send test event"), shows: "The event is real" },
  hooks: { path: "hooks", shows: "recipient-allow-list" },
  "hook protocol": { path: "hooks", open: press("Show hook protocol"), shows: "permissionDecisionReason" },
  "hook form": {
    path: "hooks",
    async open(page) {
      for (const name of ["Edit no-force-push", "Select tools", "Add header"]) await press(name)(page);
    },
    shows: "Signing secret",
  },
  "command form": {
    path: "hooks",
    async open(page) {
      for (const name of ["Edit format-on-save", "Add argument"]) await press(name)(page);
    },
    shows: "with no shell",
  },
  "import preview": {
    path: "hooks",
    async open(page) {
      await press("Import")(page);
      await field(page, "Or paste it").fill(SETTINGS_FILE);
      await field(page, "Source name").fill("team");
      await press("Preview changes")(page);
    },
    shows: "Nothing has changed yet",
  },
  export: { path: "hooks", open: press("Export"), shows: "hooks.json" },
  shadow: { path: "rollout", shows: "install.sh" },
  versions: { path: "rollout/versions", shows: "In force" },
  rollback: { path: "rollout/versions", open: press("Roll back to version 9"), shows: "Removed" },
  explain: { path: "rollout/explain", open: press("Explain"), shows: "Would not run" },
  deliveries: { path: "deliveries", shows: "Backlog" },
  delivery: { path: ({ dead }) => `deliveries/${dead.id}`, shows: "maintenance" },
  recover: { path: "deliveries", open: press("Recover"), shows: "your time zone" },
  devices: { path: "devices", shows: "keeps failing there" },
  device: { path: "devices/build-laptop", shows: "format-on-save" },
  "failing device": { path: "devices/ci-runner-7", shows: "keeps failing there" },
  alerts: { path: "alerts", shows: "keeps failing there" },
  "alert rule": { path: "alerts", open: press("Add rule"), shows: "How far back" },
  "key form": { path: "settings", open: press("Create key"), shows: "Expires" },
  keys: { path: "settings", shows: "Signed in" },
  secrets: { path: "settings/secrets", shows: "POLICY_TOKEN" },
  model: { path: "settings/model", shows: "Base URL" },
  "MCP servers": { path: "settings/mcp-servers", shows: "tickets" },
  policy: { path: "settings/policy", open: press("Edit"), shows: "Turn off all hooks" },
  retention: { path: "settings/retention", shows: "7 days" },
  inbound: { path: "settings/inbound", shows: "This week in developer tools" },
};

/** The pages of a new tenant that have something else to say. */
export const EMPTY_PATHS = [
  "activity",
  "activity/hooks",
  "hooks",
  "rollout",
  "deliveries",
  "devices",
  "alerts",
  "settings/inbound",
];

export async function visit(page: Page, { path, open, shows }: View, sample: Sample) {
  await page.goto(typeof path === "string" ? path : path(sample));
  await settled(page);
  await open?.(page);
  await shown(page, shows);
  await settled(page);
}
