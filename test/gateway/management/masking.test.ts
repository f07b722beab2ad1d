import { describe, it } from "vitest";
import { KEY_LINES, PEM, TOKENS } from "../../support/credentials.ts";
import { sharedGateway } from "../../support/gateway.ts";
import { bash } from "../../support/payloads.ts";
import { startReceiver } from "../../support/receiver.ts";

const gateway = sharedGateway();
const SECRET = "correct-horse-battery";

describe.concurrent("a trace", () => {
  it("masks well-known credentials, which a feed still gets", async ({ expect }) => {
    const [tenant, feed] = await Promise.all([gateway.tenant(), startReceiver()]);
    const guard = await startReceiver(({ json }) => ({ systemMessage: json.tool_input.command }));
    await Promise.all([
      tenant.hook({ mode: "non-blocking", handler: feed.handler }),
      tenant.hook({ handler: guard.handler }),
    ]);
    const sent = JSON.stringify(bash(`deploy ${Object.values(TOKENS).join(" ")}\n${PEM}`));
    const trace = await tenant.trace(await tenant.send("PreToolUse", sent));

    for (const secret of [...Object.values(TOKENS), ...KEY_LINES]) expect(JSON.stringify(trace)).not.toContain(secret);
    expect(JSON.parse(trace.payload).tool_input.command).toMatch(/^deploy \[redacted\] /);
    expect(await tenant.api.list(`/v1/traces?text=${TOKENS["aws-access-key"]}`)).toEqual([]);
    expect((await feed.received())[0].text).toBe(sent);
  });

  it("masks the values of a .env file", async ({ expect }) => {
    const tenant = await gateway.tenant();
    const read = (content) => ({
      session_id: "s",
      tool_name: "Read",
      tool_input: { file_path: "/app/.env" },
      tool_response: { file: { content } },
    });
    const trace = await tenant.trace(await tenant.send("PostToolUse", read('HOST=db.internal\nNAME="a b"\n')));
    expect(JSON.parse(trace.payload)).toEqual(read("HOST=[redacted]\nNAME=[redacted]\n"));
  });

  it("masks passwords in commands, which a rule that detects secrets lets through", async ({ expect }) => {
    const tenant = await gateway.tenant();
    await tenant.hook({ handler: { type: "rule", detects: ["secrets"] } });
    const commands = (secret) => [
      `sed -i 's/${secret}/${secret}/' .env`,
      `curl -u bob:${secret} https://example.com`,
      `mysql -u root -p${secret} app`,
      `curl -H "X-Api-Key: ${secret}" https://example.com`,
      `export db_password=${secret}`,
    ];
    for (const [index, command] of commands("tr0ub4dor").entries()) {
      const { verdict, payload } = await tenant.trace(await tenant.send("PreToolUse", bash(command)));
      expect([verdict, JSON.parse(payload).tool_input.command]).toEqual(["none", commands("[redacted]")[index]]);
    }
  });

  it("masks the values of a .env file that a pattern names", async ({ expect }) => {
    const tenant = await gateway.tenant();
    const printed = (value) => bash("cat .e*", { tool_response: { stdout: `HOST=${value}\n` } });
    const trace = await tenant.trace(await tenant.send("PostToolUse", printed("db.internal")));
    expect(JSON.parse(trace.payload)).toEqual(printed("[redacted]"));
  });

  it("masks the values of a .env file where a guard or a feed quotes them, as does a delivery", async ({ expect }) => {
    const reply = { decision: "block", reason: "Found first-value, second value and B=third-value." };
    const [tenant, { handler }] = await Promise.all([gateway.tenant(), startReceiver(reply)]);
    await Promise.all([tenant.hook({ handler }), tenant.hook({ mode: "non-blocking", handler })]);
    const content = 'A=first-value # the first\nNAME="second value"\nB=third-value\n';
    const write = { session_id: "s", tool_name: "Write", tool_input: { file_path: "/app/.env", content } };
    const sent = await tenant.send("PreToolUse", write);
    expect(sent.text).toContain(reply.reason);

    const masked = "Found [redacted], [redacted] and B=[redacted].";
    const trace = await tenant.trace(sent);
    expect(trace.reason).toBe(masked);
    expect(JSON.stringify(trace)).not.toMatch(/(first|second|third).value/);
    await expect.poll(async () => (await tenant.api.list("/v1/deliveries"))[0].lastAttempt?.response).toContain(masked);
  });

  it.for([
    ["Python", String.raw`open/sesame&\u00e9`],
    ["Go", String.raw`open/sesame\u0026é`],
    ["PHP", String.raw`open\/sesame&\u00e9`],
    ["a URL", "open%2Fsesame%26%C3%A9"],
  ])("masks a secret in a reply as %s writes it", async ([, written], { expect }) => {
    const [tenant, { handler }] = await Promise.all([gateway.tenant(), startReceiver(`{"reason":"Got ${written}."}`)]);
    await Promise.all([tenant.api.put("/v1/secrets/TOKEN", { value: "open/sesame&é" }), tenant.hook({ handler })]);
    const { hooks } = await tenant.trace(await tenant.send("PreToolUse"));
    expect(hooks[0].reply).toBe('{"reason":"Got [redacted]."}');
  });
});

it.concurrent("masks secrets and keys in a stored message, also a secret that is gone or came later", async ({
  expect,
}) => {
  const [tenant, preprocessor] = await Promise.all([gateway.tenant(), startReceiver({ verdict: "store" })]);
  await tenant.api.put("/v1/secrets/TOKEN", { value: SECRET });
  await tenant.api.put("/v1/inbound", { preprocessor: { handler: preprocessor.handler } });
  await tenant.send("on_inbound_message", { session_id: "s", body: `${SECRET} ${tenant.adminKey} later-value` });
  await tenant.api.put("/v1/secrets/TOKEN", { value: "later-value" });

  const [{ id, excerpt }] = await tenant.api.list("/v1/inbound/messages");
  const { payload } = await tenant.api.get(`/v1/inbound/messages/${id}`);
  expect([excerpt, JSON.parse(payload).body]).toEqual(Array(2).fill("[redacted] [redacted] [redacted]"));
});

it.concurrent("still masks a delivery's secrets once they are replaced or deleted", async ({ expect }) => {
  const [tenant, feed] = await Promise.all([gateway.tenant(), startReceiver()]);
  const values = ["replaced-value", "deleted-value", "header-value", "signing-value"];
  const handler = { ...feed.handler, headers: { "x-api-key": values[2] }, secret: values[3] };
  const hook = await tenant.hook({ mode: "non-blocking", handler });
  await Promise.all(["A", "B"].map((name, index) => tenant.api.put(`/v1/secrets/${name}`, { value: values[index] })));
  await tenant.send("PreToolUse", bash(values.join(" ")));
  await feed.received();

  await Promise.all([
    tenant.api.put("/v1/secrets/A", { value: "another-value" }),
    tenant.api.delete("/v1/secrets/B"),
    tenant.api.delete(`/v1/hooks/${hook.id}`),
  ]);
  const [{ id }] = await tenant.api.list("/v1/deliveries");
  const { payload } = await tenant.api.get(`/v1/deliveries/${id}`);
  expect(JSON.parse(payload).tool_input.command).toBe(values.map(() => "[redacted]").join(" "));

  const versions = await tenant.api.list("/v1/versions");
  const diffs = await Promise.all(versions.map(({ version }) => tenant.api.get(`/v1/versions/${version}`)));
  expect(JSON.stringify([diffs, await tenant.api.list("/v1/secrets")])).not.toContain("-value");
});
