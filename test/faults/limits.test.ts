import { beforeAll, describe, expect, it } from "vitest";
import { startServe } from "../support/gateway.ts";
import { capMemory } from "../support/process.ts";
import { startReceiver } from "../support/receiver.ts";

const MIB = 2 ** 20;
/** For all the isolates together. Local isolates have no limit of their own, so most of it is uncollected garbage. */
const MEMORY_CAP_MB = 1024;

let gateway: Awaited<ReturnType<typeof startServe>>;

beforeAll(async () => {
  gateway = await startServe();
  const liftCap = capMemory(gateway.workerdPids, MEMORY_CAP_MB);
  return () => {
    liftCap();
    return gateway.stop();
  };
});

const padded = (bytes, open = '{"a":"', close = '"}') => open + "x".repeat(bytes - open.length - close.length) + close;
const nested = (depth) => `{"a":${"[".repeat(depth - 1)}${"]".repeat(depth - 1)}}`;
const command = (text) => ({ type: "command", command: text });

/** Each attempt gives "" when it worked, and otherwise the text of the refusal. */
const refusalIn = ({ status, text }) => (status < 300 ? "" : text);

async function sendEvent(tenant, body, script?) {
  const receiver = await startReceiver(script);
  await tenant.hook({ onFailure: "block", handler: receiver.handler });
  const { text } = await tenant.send("PreToolUse", body);
  await receiver.close();
  return text;
}

const save = async (tenant, hook) =>
  refusalIn(
    await tenant.request("POST", "/v1/hooks", { name: "x", event: "PreToolUse", handler: command("true"), ...hook }),
  );

const importHooks = async (tenant, hooks) =>
  refusalIn(await tenant.request("POST", "/v1/hooks/import?source=file", { hooks: { Stop: [{ hooks }] } }));

describe.each([
  {
    what: "an event's bytes",
    limit: 10 * MIB,
    far: 100 * MIB,
    named: "10 MiB",
    attempt: (tenant, n) => sendEvent(tenant, padded(n)),
  },
  {
    what: "an event's depth",
    limit: 200,
    far: 4_000_000,
    named: "200",
    attempt: (tenant, n) => sendEvent(tenant, nested(n)),
  },
  {
    what: "an event's values",
    limit: 500_000,
    far: 5_000_000,
    named: "500000",
    attempt: (tenant, n) => sendEvent(tenant, `{"a":[${"0,".repeat(n - 2)}0]}`),
  },
  {
    what: "a tool's name",
    limit: 4096,
    far: 9 * MIB,
    named: "4096",
    attempt: (tenant, n) => sendEvent(tenant, { tool_name: "x".repeat(n) }),
  },
  {
    what: "a session's id",
    limit: 256,
    far: 9 * MIB,
    named: "256",
    attempt: (tenant, n) => sendEvent(tenant, { session_id: "x".repeat(n) }),
  },
  {
    what: "a reply's bytes",
    limit: 10 * MIB,
    far: 100 * MIB,
    named: "10 MiB",
    attempt: (tenant, n) => sendEvent(tenant, {}, padded(n, '{"continue":true,"a":"')),
  },
  {
    what: "a reply's depth",
    limit: 200,
    far: 4_000_000,
    named: "200",
    attempt: (tenant, n) => sendEvent(tenant, {}, nested(n).replace("{", '{"continue":true,')),
  },
  {
    what: "a tenant's hooks",
    limit: 1000,
    far: 10_000,
    named: "1,?000",
    attempt: (tenant, n) =>
      importHooks(
        tenant,
        Array.from({ length: n }, (_, index) => command(`echo ${index}`)),
      ),
  },
  {
    what: "a matcher",
    limit: 2000,
    far: 9 * MIB,
    named: "2000",
    attempt: (tenant, n) => save(tenant, { matcher: "x".repeat(n) }),
  },
  {
    what: "a timeout",
    limit: 3_600_000,
    far: 2 ** 40,
    named: "3600000",
    attempt: (tenant, n) => save(tenant, { timeoutMs: n }),
  },
  {
    what: "a secret",
    limit: 16_384,
    far: 9 * MIB,
    named: "16384",
    attempt: async (tenant, n) => refusalIn(await tenant.request("PUT", "/v1/secrets/A", { value: "x".repeat(n) })),
  },
])("$what", ({ limit, far, named, attempt }) => {
  it.each([limit - 1, limit])("of %d works", async (size) => {
    expect(await attempt(await gateway.tenant(), size)).toBe("");
  });

  it.each([limit + 1, far])("of %d is refused with the limit named", async (size) => {
    expect((await attempt(await gateway.tenant(), size)).slice(0, 2000)).toMatch(new RegExp(named));
  });
});

it("refuses a hook, and then a configuration, that would not fit in memory", async () => {
  const tenant = await gateway.tenant();
  expect(await save(tenant, { handler: command("x".repeat(256 * 1024)) })).toContain("256 KiB");

  const large = { handler: command("x".repeat(250 * 1024)) };
  for (let count = 0; count < 16; count++) expect(await save(tenant, large)).toBe("");
  expect(await save(tenant, large)).toContain("4 MiB");
});
