import { expect, it } from "vitest";
import { sharedGateway } from "../../support/gateway.ts";
import { reply, startReceiver } from "../../support/receiver.ts";
import { until } from "../../support/wait.ts";

// None of these has a well-known format, so only its place can tell that it is a credential.
const hush = (place) => `hush-${place}-0123456789`;

it("gives a viewer no credential by any route, past or present, and still shows what it is for", async () => {
  const tenant = await sharedGateway().tenant();
  const echo = await startReceiver(
    reply.status(404, ({ path, headers }) => `Cannot POST ${path} ${headers["x-team"]}`),
  );
  const moved = await startReceiver(reply.status(308, "", { location: `/${hush("location")}` }));
  const http = (base, place) => ({
    type: "http",
    url: `${new URL(base).origin}/in/${hush(place)}?sig=${hush("query")}`,
    headers: { "X-Team": hush("header") },
  });
  const feed = { mode: "non-blocking", retryScheduleMs: [] };
  const [gate, deleted] = await Promise.all([
    tenant.hook({ name: "gate", handler: http(echo.url, "old") }),
    tenant.hook({ ...feed, handler: http(echo.url, "deleted") }),
    tenant.hook({ ...feed, handler: http(moved.url, "feed") }),
    tenant.hook({ handler: { type: "rule", runs: "git push", reason: "Pushes need a review." } }),
    ...[
      { type: "command", command: `./notify ${hush("command")}`, options: { token: { value: hush("option") } } },
      { type: "command", command: "notify", args: [hush("argument")] },
      { type: "code", source: `export default () => void "${hush("code")}";` },
      { type: "mcp_tool", server: "chat", tool: "post", input: { auth: { with: hush("input") } } },
    ].map((handler) => tenant.hook({ event: "Stop", handler })),
    tenant.api.put("/v1/mcp-servers/chat", { url: http(echo.url, "mcp").url }),
  ]);

  const command = `curl https://example.com/docs ${http(moved.url, "feed").url}`;
  const trace = await tenant.trace(await tenant.send("PreToolUse", { tool_name: "Bash", tool_input: { command } }));
  const dead = () => tenant.api.list("/v1/deliveries?status=dead");
  await until(async () => (await dead()).length === 2, "both deliveries to fail");
  await Promise.all([
    tenant.api.patch(`/v1/hooks/${gate.id}`, { handler: http(echo.url, "with a space") }),
    tenant.api.delete(`/v1/hooks/${deleted.id}`),
    tenant.api.patch("/v1/settings", { allowedHttpHookUrls: [`https://chat.example.com/${hush("pattern")}`] }),
  ]);

  const { paths } = await tenant.api.get("/v1/openapi.json");
  const lists = Object.keys(paths).filter((path) => paths[path].get && !/\{|live|changes|socket/.test(path));
  const routes = [
    ...lists,
    "/v1/changes?since=1",
    `/v1/hooks/${gate.id}`,
    `/v1/traces/${trace.id}`,
    ...(await dead()).map(({ id }) => `/v1/deliveries/${id}`),
    ...(await tenant.api.list("/v1/versions")).map(({ version }) => `/v1/versions/${version}`),
  ];
  async function readAll(key) {
    const answers = await Promise.all(routes.map((route) => tenant.request("GET", route, undefined, { key })));
    return answers.map(({ text }) => text).join("\n");
  }
  const placesIn = (text) => [...new Set(text.match(/[a-z]+(?=-0123456789)/g))].sort().join(" ");

  expect(placesIn(await readAll(tenant.adminKey))).toBe(
    "argument code command deleted feed header input location mcp old option pattern query space",
  );
  const key = await tenant.key("viewer");
  const signIn = (await tenant.request("POST", "/v1/sign-ins", {}, { key })).json;
  for (const seen of [await readAll(key), await readAll(signIn.key)]) {
    expect(placesIn(seen)).toBe("");
    expect(seen).toContain(`"url":"${new URL(echo.url).origin}/[redacted]"`);
    expect(seen).toContain("curl https://example.com/docs");
    expect(seen).toContain("Pushes need a review.");
    expect(seen).toContain("The endpoint answered 404.");
  }
});
