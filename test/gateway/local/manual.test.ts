import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, it } from "vitest";
import { sharedGateway } from "../../support/gateway.ts";

const ROOT = fileURLToPath(new URL("../../..", import.meta.url));

const code = (names) => names.map((name) => `\`${name}\``).join(", ");
const table = (head, rows) =>
  [head, head.map(() => "---"), ...rows].map((cells) => `| ${cells.join(" | ")} |`).join("\n");

it("lists the events as the gateway has them", async () => {
  const events = await (await sharedGateway().tenant()).api.list("/v1/events");
  const tableOf = (dialect, timed) =>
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
          code([row.name]),
          row.summary,
          row.family,
          code([row.matcherTarget ?? []].flat()),
          row.defaultMode ?? "must be given",
          code([...row.decisions, ...row.effects]),
          row.failureBlocks === "never" ? "" : "yes",
          row.handlers.filter((type) => type === "prompt" || type === "agent").join(", "),
          ...(timed ? [`${row.callerTimeoutMs / 1000} s`] : []),
        ]),
    );

  await expect(`# Events

\`GET /v1/events\` serves these rows. \`command\`, \`http\`, \`mcp_tool\` and \`callback\` hooks run on every event.

## claude-code

How long the caller waits is also a hook's default timeout, except on SessionEnd, where that is 60 s.

${tableOf("claude-code", true)}

## agentheya

The dialect's specification gives wire names to \`on_user_message\`, \`pre_query\`, \`post_query\`, \`pre_tool_call\`,
\`post_tool_call\` and \`on_alert\` only. The other names are Hookyard's.

${tableOf("agentheya", false)}
`).toMatchFileSnapshot(join(ROOT, "docs/reference/events.md"));
});

it("lists the routes as the gateway has them", async () => {
  const { paths } = (await sharedGateway().request("GET", "/v1/openapi.json")).json;
  const rows = Object.entries(paths)
    .filter(([path]) => !path.startsWith("/v1/events/"))
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .flatMap(([path, methods]) =>
      Object.entries(methods).map(([method, { summary, security }]) => [
        code([`${method.toUpperCase()} ${path}`]),
        security[0].key.join(", "),
        summary,
      ]),
    );

  await expect(`# Routes

Send JSON, with \`Authorization: Bearer KEY\`. See the [reference](reference.md) for errors, lists and headers.

${table(
  ["Route", "Key", "Does"],
  [
    [code(["GET /healthz"]), "none", "Answer 200 when ready, and 503 if storage is stuck"],
    [code(["GET /v1/openapi.json"]), "none", "Describe every route and schema"],
    [code(["POST /v1/tickets/redeem"]), "a ticket", "Spend the ticket, and return a sign-in"],
    [code(["POST /v1/events/{dialect}/{event}"]), "ingest, admin", "Judge an [event](events.md)"],
    ...rows,
  ],
)}
`).toMatchFileSnapshot(join(ROOT, "docs/reference/api.md"));
});

it("has no link to a page or heading that does not exist", () => {
  const pages = [
    "README.md",
    ...readdirSync(join(ROOT, "docs"), { recursive: true }).map((name) => `docs/${name}`),
  ].filter((name) => name.endsWith(".md"));
  const anchorsIn = (path) =>
    Array.from(readFileSync(path, "utf8").matchAll(/^#+ (.*)/gm), ([, title]) =>
      title
        .toLowerCase()
        .replace(/[^\w -]/g, "")
        .replaceAll(" ", "-"),
    );

  const broken = pages.flatMap((page) =>
    [...readFileSync(join(ROOT, page), "utf8").matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)/g)]
      .filter(([, file, anchor]) => {
        const path = file ? join(ROOT, dirname(page), file) : join(ROOT, page);
        return !existsSync(path) || (anchor && !anchorsIn(path).includes(anchor));
      })
      .map(([link]) => `${page} ${link}`),
  );
  expect(broken).toEqual([]);
});
