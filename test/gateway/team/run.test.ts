import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { type CliOptions, runCli, startCli } from "../../support/cli.ts";
import { startDistance } from "../../support/distance.ts";
import { sharedGateway } from "../../support/gateway.ts";
import { policyFolder, publisherOf } from "../../support/policy-folder.ts";
import { reply, startReceiver } from "../../support/receiver.ts";
import { scratchDir } from "../../support/scratch.ts";
import { deviceIn } from "../../support/supervised.ts";
import { STAND_IN_AGENT as AGENT, invite, joinTeam, newHome } from "../../support/team.ts";
import { until } from "../../support/wait.ts";

async function ci(uses = 100) {
  const tenant = await sharedGateway().tenant();
  const feed = await startReceiver();
  await Promise.all([
    tenant.hook({ handler: { type: "rule", runs: "git push" } }),
    tenant.hook({ mode: "non-blocking", handler: feed.handler }),
  ]);
  const admin = { home: scratchDir() };
  const token = await invite(tenant, ["ci", "--uses", String(uses)], admin);
  const env = { HOOKYARD_URL: tenant.url, HOOKYARD_INVITE: token };
  const start = (command, options: CliOptions = {}) =>
    startCli(["run", "--", ...command], { home: newHome(), ...options, env: { ...env, ...options.env } });
  const fed = () => feed.requests.map(({ json }) => json.tool_input.command).sort();
  return { tenant, admin, start, fed, devices: () => tenant.api.list("/v1/devices") };
}

// test/agents/ci-jobs.test.ts has ten, with the real client.
it("guards each of three jobs that share an invite and a home, delivers every event, and leaves nothing", async () => {
  const { tenant, start, fed, devices } = await ci(3);
  const home = newHome();
  const settings = readFileSync(join(home, ".claude/settings.json"), "utf8");
  const jobs = Array.from({ length: 3 }, (_, n) => start([...AGENT, `ls ${n}`, "wait", `git push ${n}`], { home }));
  await Promise.all(jobs.map((job) => job.waitFor(/waiting/)));
  expect(await devices()).toHaveLength(3);

  // The first has come and gone before the others' guards are tried.
  await jobs[0].stop("SIGUSR2");
  expect(await Promise.all(jobs.map((job) => job.stop("SIGUSR2")))).toEqual(
    jobs.map((_, n) => ({
      code: 0,
      stderr: "",
      stdout: expect.stringMatching(`^ls ${n}: ran\n.*\ngit push ${n}: denied\n$`),
    })),
  );

  const traces = await tenant.api.list("/v1/traces?event=PreToolUse");
  expect([traces.length, new Set(traces.map(({ sender }) => sender)).size]).toEqual([6, 3]);
  await until(() => fed().length >= 6, "the feed");
  expect(fed()).toEqual(jobs.flatMap((_, n) => [`ls ${n}`, `git push ${n}`]).sort());
  expect([await devices(), (await tenant.api.list("/v1/keys")).length]).toEqual([[], 1]);
  expect(readdirSync(home, { recursive: true })).toEqual([".claude", ".claude/settings.json"]);
  expect(readFileSync(join(home, ".claude/settings.json"), "utf8")).toBe(settings);
});

describe.concurrent("run", () => {
  it("gives the command its input, output and exit code, and neither the invite nor a stronger key", async () => {
    const { tenant, start } = await ci();
    const script = `cat; env | grep -c -e "$0" -e HOOKYARD_INVITE; exit 7`;
    const job = start(["sh", "-c", script, tenant.adminKey], { stdin: "in\n", env: tenant.env });
    expect(await job.ended).toEqual({ code: 7, stdout: "in\n0\n", stderr: "" });
  });

  it("passes on a signal, and still delivers the event that was being judged", async () => {
    const { tenant, start, fed, devices } = await ci();
    const slow = await startReceiver(reply.hang());
    await tenant.hook({ handler: slow.handler, timeoutMs: 2000 });
    const job = start([...AGENT, "ls"]);
    await until(() => slow.requests.length > 0, "the slow hook");

    expect((await job.stop("SIGTERM")).code).toBe(143);
    expect(await tenant.api.list("/v1/traces?event=PreToolUse")).toHaveLength(1);
    await until(() => fed().length > 0, "the feed");
    expect(await devices()).toEqual([]);
  });

  it.for(["device", "gateway"])(
    "lets a command that does not block run to its end, judged by the %s",
    async (judge) => {
      const { tenant, start, admin } = await ci();
      await tenant.api.patch("/v1/settings", { judge });
      const log = join(scratchDir(), "log");
      const hook = { type: "command", command: `sleep 1; echo logged >>${log}`, mode: "non-blocking" };
      const folder = scratchDir({ "hooks.json": { hooks: { PreToolUse: [{ hooks: [hook] }] } } });
      expect(await tenant.cli(["apply", folder], admin)).toMatchObject({ code: 0 });

      expect(await start([...AGENT, "ls", "pwd"]).ended).toMatchObject({ code: 0, stderr: "" });
      expect(readFileSync(log, "utf8")).toBe("logged\nlogged\n");
    },
  );

  it("does not wait for a feed's batch to fill", async () => {
    const tenant = await sharedGateway().tenant();
    const { handler } = await startReceiver();
    await tenant.hook({ mode: "non-blocking", handler, batch: { maxEvents: 100, maxWaitMs: 300_000 } });
    const env = { HOOKYARD_URL: tenant.url, HOOKYARD_INVITE: await invite(tenant) };

    const { stderr } = await runCli(["run", "--json", "--", ...AGENT, "ls"], { env });
    expect(JSON.parse(stderr)).toEqual({ device: "dev", exitCode: 0, delivered: true });
    expect(await tenant.api.list("/v1/deliveries")).toHaveLength(1);
  });

  it("waits out a short outage before it ends", async ({ onTestFinished }) => {
    const { tenant, start, devices } = await ci();
    const link = await startDistance(tenant.url);
    onTestFinished(() => link.close());
    const job = start([...AGENT, "wait", "git push"], { env: { HOOKYARD_URL: link.url } });
    await job.waitFor(/waiting/);
    link.cut();
    job.child.kill("SIGUSR2");
    await job.waitFor(/git push: denied/);
    link.restore();

    expect(await job.ended).toMatchObject({ code: 0, stderr: "" });
    expect([(await tenant.api.list("/v1/traces?event=PreToolUse")).length, await devices()]).toEqual([1, []]);
  });

  it("guards a command that outlives it, and the device then removes itself", async () => {
    const { start, fed, devices } = await ci();
    const job = start([...AGENT, "wait", "git push"]);
    const [, pid] = await job.waitFor(/waiting as (\d+)/);
    job.child.kill("SIGKILL");
    process.kill(Number(pid), "SIGUSR2");

    await job.waitFor(/git push: denied/);
    await until(async () => (await devices()).length === 0 && fed().length > 0, "the device to go");
    expect(readdirSync(job.home)).toEqual([".claude"]);
  });

  it("leaves a joined machine's own device alone, and keeps what the agent saved", async () => {
    const { tenant, start } = await ci();
    const home = newHome({ ".claude/login": "old", ".claude/skills/a": "skill" });
    await joinTeam(tenant, await invite(tenant), { home });
    const before = [readFileSync(join(home, ".claude/settings.json"), "utf8"), deviceIn(home).pid];

    const script = `cd "$CLAUDE_CONFIG_DIR"; cat skills/a; mkdir projects; echo s >projects/s; echo new >n; mv n login
      grep -c -e '"mine"' -e ${deviceIn(home).connection.token} settings.json`;
    expect(await start(["sh", "-c", script], { home }).ended).toEqual({ code: 0, stdout: "skill1\n", stderr: "" });
    expect([readFileSync(join(home, ".claude/settings.json"), "utf8"), deviceIn(home).pid]).toEqual(before);
    expect(["projects/s", "login"].map((file) => readFileSync(join(home, ".claude", file), "utf8"))).toEqual([
      "s\n",
      "new\n",
    ]);
  });

  it("runs nothing while a policy folder is not in force, and join says so too", async () => {
    // The invite was made before the first apply, by another admin.
    const { tenant, start, devices } = await ci();
    const early = await invite(tenant, ["early"], { home: scratchDir() });
    await publisherOf(tenant).run("apply", policyFolder().dir);

    const untrusted = expect.stringContaining("a publisher whom this machine does not trust");
    expect(await start(["echo", "ran"]).ended).toEqual({ code: 1, stdout: "", stderr: untrusted });
    expect(await devices()).toEqual([]);
    expect(await joinTeam(tenant, early)).toMatchObject({ policyFault: untrusted });
  });

  it("runs nothing that it cannot guard, and says why", async () => {
    const { start, devices } = await ci(2);
    const refusal = (text) => ({ code: 1, stdout: "", stderr: expect.stringContaining(text) });
    const home = newHome({ ".claude/settings.json": "{ damaged" });

    expect(await start(["echo", "ran"], { home }).ended).toEqual(refusal("would be unguarded"));
    expect(await start(["no-such-program"]).ended).toMatchObject({ code: 127 });
    expect(await start(["echo", "ran"], { home }).ended).toEqual(refusal("used up"));
    expect(await runCli(["run", "--", "echo", "ran"])).toEqual(refusal("HOOKYARD_INVITE"));
    expect([await devices(), readdirSync(home)]).toEqual([[], [".claude"]]);
  });
});
