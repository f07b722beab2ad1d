import type { TestTenant } from "../gateway.ts";
import { code, page, table } from "./markdown.ts";

export async function eventsPage(tenant: TestTenant) {
  const events = await tenant.api.list("/v1/events");
  const tableOf = (dialect: string, timed: boolean) =>
    table(
      [
        "Event",
        "When",
        "Family",
        "Matcher tests",
        "Default mode",
        "An answer can carry",
        "A failure can block",
        "Model hooks",
      ].concat(timed ? "Caller waits" : []),
      events
        .filter((row) => row.dialect === dialect)
        .map((row) => [
          code(row.name),
          row.summary,
          row.family,
          code(...[row.matcherTarget ?? []].flat()),
          row.defaultMode ?? "must be given",
          code(...row.decisions, ...row.effects),
          row.failureBlocks === "never" ? "" : "yes",
          row.handlers.filter((type) => type === "prompt" || type === "agent").join(", "),
          ...(timed ? [`${row.callerTimeoutMs / 1000} s`] : []),
        ]),
    );

  return page(
    "Events",
    "`GET /v1/events` serves these rows.",
    "## claude-code",
    "How long the caller waits is also a hook's default timeout, except on SessionEnd, where that is 60 s.",
    tableOf("claude-code", true),
    "## agentheya",
    "The format's specification gives wire names to `on_user_message`, `pre_query`, `post_query`, `pre_tool_call`, " +
      "`post_tool_call` and `on_alert` only. The other names are Hookyard's.",
    tableOf("agentheya", false),
  );
}
