import { setTimeout as sleep } from "node:timers/promises";
import { expect, it, onTestFinished } from "vitest";
import { blockOf } from "../support/answers.ts";
import { backlog, eventsIn, upTo } from "../support/deliveries.ts";
import { fire, fireGemini, forwarderIn } from "../support/forwarders.ts";
import { isRunning, startServe } from "../support/gateway.ts";
import { GUARD, hooksFile, policyFolder, publisherOf } from "../support/policy-folder.ts";
import { startReceiver } from "../support/receiver.ts";
import { smallDisk } from "../support/small-disk.ts";
import { joinOnSmallDisk } from "../support/small-machine.ts";
import { DURATION_MS, dice, expectLevel, forHalfTheTime, SEED, watchLevels } from "../support/soak.ts";
import { until } from "../support/wait.ts";

const CALLS_A_SESSION = 300;
/** What Gemini's forwarder says when the device gives it no answer. */
const NO_DEVICE = /hookyard doctor/;
const SETTLING = { timeout: 180_000, interval: 500 };

// Each guard denies its own program, as in `edited 3`, for every number up to the guard's revision.
const GUARDS = ["edited", "published", "remote"];
const firstRevisions = () => ({ edited: 0, published: 0, remote: 0 });
const ruleAt = (revision) => ({ runs: upTo(revision + 1).map((number) => `edited ${number}`) });
const scriptAt = (revision) => `number=$(sed -n 's/.*"published \\([0-9]*\\).*/\\1/p')
[ "$number" -gt ${revision} ] || { echo "The published guard objects." >&2; exit 2; }`;

const AGENTS = {
  "claude-code": { fire, gate: "PreToolUse", tool_name: "Bash", pauseMs: 30 },
  gemini: { fire: fireGemini, gate: "BeforeTool", tool_name: "run_shell_command", pauseMs: 100 },
};

/** A gateway on a disk of its own, with three guards that fail closed and two feeds. */
async function startTeam() {
  const disk = await smallDisk(Math.ceil(80 + DURATION_MS / 1500));
  const gateway = await startServe({ dataDir: `${disk.dir}/data`, under: disk.under });
  onTestFinished(() => gateway.stop().finally(disk.remove));
  const tenant = await gateway.tenant();
  const admin = publisherOf(tenant);

  const closed = { onFailure: "block" };
  const rule = await tenant.hook({
    ...closed,
    handler: { type: "rule", ...ruleAt(0), reason: "The edited guard objects." },
  });
  const remote = await startReceiver(blockOf("PreToolUse", "The remote guard objects."));
  await tenant.hook({ ...closed, if: "Bash(remote *)", timeoutMs: 1000, handler: remote.handler });
  const folder = policyFolder("", {
    "hooks/hooks.json": hooksFile({ ...GUARD, ...closed, if: "Bash(published *)" }),
    "guard.sh": scriptAt(0),
  });
  await admin.run("apply", folder.dir);

  const feeds = { "/single": new Set(), "/batched": new Set() };
  const audit = await startReceiver((request) => {
    for (const { payload } of eventsIn(request)) {
      feeds[request.path].add(Number(/call-(\d+)/.exec(payload.tool_input.command)[1]));
    }
    for (const { requests } of [remote, audit]) requests.length = 0;
  });
  const feed = (path) => ({ mode: "non-blocking", handler: { type: "http", url: audit.url + path } });
  await tenant.hook(feed("/single"));
  await tenant.hook({ ...feed("/batched"), batch: { maxWaitMs: 100 } });

  const revisions = firstRevisions();
  // An admin tries again while the gateway is down.
  const insist = (write) => until(() => write().catch(() => sleep(500)), `${write}`, SETTLING.timeout);
  return {
    disk,
    gateway,
    tenant,
    admin,
    revisions,
    isFed: ({ n }) => Object.values(feeds).every((numbers) => numbers.has(n)),
    edit() {
      const handler = ruleAt(++revisions.edited);
      return insist(() => tenant.api.patch(`/v1/hooks/${rule.id}`, { handler }));
    },
    apply() {
      folder.write("guard.sh", scriptAt(++revisions.published));
      return insist(() => admin.run("apply", folder.dir));
    },
  };
}

async function joinMachine({ tenant, admin }, name) {
  return {
    name,
    ...(await joinOnSmallDisk(tenant, name, { home: admin.home })),
    /** The highest number that each guard has denied here. The machine must never go back on one. */
    denied: firstRevisions(),
    isForgetting: false,
    answers: 0,
    /** Odd while the disk is full. */
    diskChanges: 0,
  };
}

it("loses no denial and no accepted event of a team's machines, while everything around them fails", {
  timeout: DURATION_MS + 600_000,
}, async () => {
  const team = await startTeam();
  const { gateway, tenant, revisions } = team;
  const machines = [await joinMachine(team, "roomy"), await joinMachine(team, "cramped")];
  const [, cramped] = machines;

  let running = true;
  let streams = 0;
  const calls = [];
  const letThrough = [];

  async function callTool(machine, agent, session_id, program, number) {
    const { fire, gate, tool_name } = AGENTS[agent];
    const { disk, denied, diskChanges } = machine;
    const call = { n: calls.length, machine: machine.name, agent, program, number };
    calls.push(call);
    const isForbidden = () => number <= machine.denied[program];
    const wasForbidden = isForbidden();

    const tool_input = { command: `${program} ${number} call-${call.n}` };
    const answer = await fire(disk, gate, { session_id, tool_name, tool_input }).catch(() => undefined);
    call.metFullDisk = diskChanges % 2 === 1 || machine.diskChanges !== diskChanges;
    if (answer === undefined || NO_DEVICE.test(answer)) call.outcome = "unanswered";
    else if (!answer.includes('"deny"')) call.outcome = "passed";
    else call.outcome = answer.includes(`The ${program} guard objects.`) ? "denied" : "failed closed";

    if (call.outcome !== "unanswered") machine.answers++;
    if (call.outcome === "denied" && !machine.isForgetting) denied[program] = Math.max(denied[program], number);
    if (call.outcome === "passed" && wasForbidden && isForbidden()) letThrough.push({ ...call, answer });
    return call.outcome;
  }

  async function work(machine, agent) {
    const { pick } = dice(++streams);
    while (running) {
      const session_id = `session-${streams++}`;
      await AGENTS[agent].fire(machine.disk, "SessionStart", { session_id, source: "startup" }).catch(() => {});
      for (let count = 0; running && count < CALLS_A_SESSION; count++) {
        const program = pick([...GUARDS, "harmless", "harmless"]);
        const number = pick([0, machine.denied[program], revisions[program]]) ?? 0;
        await callTool(machine, agent, session_id, program, number);
        await sleep(AGENTS[agent].pauseMs);
      }
    }
  }

  const tally = {};
  /** Takes these faults in turn, for half of the time. Lanes run side by side, so their faults overlap. */
  function lane(stream, faults) {
    const { shuffle, breathe } = dice(stream);
    const steps = shuffle(Object.entries(faults)).map(([name, fault]) => async () => {
      await breathe();
      await fault(breathe);
      tally[name] = (tally[name] ?? 0) + 1;
    });
    return forHalfTheTime(...steps);
  }

  const lasting = (begin, end) => async (breathe) => {
    await begin();
    await breathe();
    await end();
  };
  const killGateway = (pidOf) => async () => {
    process.kill(pidOf(), "SIGKILL");
    await until(() => !gateway.workerdPids.some(isRunning), "the gateway's other processes to end");
    await gateway.restart();
  };
  async function killDevice(machine) {
    if (machine !== cramped) return machine.device.kill();
    // A full disk cannot keep a new policy, so after a restart this machine may be under an earlier one.
    Object.assign(machine, { denied: firstRevisions(), isForgetting: true });
    await machine.device.kill();
    Object.assign(machine, { denied: firstRevisions(), isForgetting: false });
  }
  /** Also takes the room that uploads make, until events must have been refused. */
  function fillMachine() {
    const goal = cramped.answers + 20;
    cramped.diskChanges++;
    return until(() => cramped.disk.fill() ?? cramped.answers >= goal, "answers on a full disk");
  }
  function emptyMachine() {
    cramped.disk.makeRoom();
    cramped.diskChanges++;
  }

  const disturbances = () => [
    lane(101, { "hook edit": team.edit, apply: team.apply }),
    lane(102, { "full gateway disk": lasting(team.disk.fill, team.disk.makeRoom) }),
    lane(103, { "full machine disk": lasting(fillMachine, emptyMachine) }),
    ...machines.map(({ line }, index) =>
      lane(110 + index, { cut: lasting(line.cut, line.restore), stall: lasting(line.stall, line.restore) }),
    ),
  ];
  const kills = () => [
    lane(120, {
      "launcher kill": killGateway(() => gateway.program.child.pid),
      "first workerd kill": killGateway(() => gateway.workerdPids[0]),
      "second workerd kill": killGateway(() => gateway.workerdPids[1]),
    }),
    ...machines.map((machine, index) =>
      lane(130 + index, {
        "device kill": () => killDevice(machine),
        "supervisor kill": lasting(
          () => machine.device.killSupervisor(),
          () => killDevice(machine),
        ),
      }),
    ),
  ];

  async function direct() {
    await Promise.all([...disturbances(), ...kills()]);
    const groups = [[gateway.program.child.pid, ...gateway.workerdPids]];
    for (const { device } of machines) groups.push([await until(() => device.pid, "the device to run")]);
    return (await Promise.all([Promise.all(groups.map(watchLevels)), ...disturbances()]))[0];
  }

  const [[gatewayLevels, ...deviceLevels]] = await Promise.all([
    direct().finally(() => (running = false)),
    ...machines.flatMap((machine) => ["claude-code", "claude-code", "gemini"].map((agent) => work(machine, agent))),
  ]);

  // With the faults over, each agent on each machine comes to be under the latest policy.
  for (const machine of machines) {
    // Claude Code blocks a call that gets no answer.
    expect(forwarderIn(machine.disk.outside, "PreToolUse").onFailure).toBe("block");
    for (const agent of Object.keys(AGENTS)) {
      const outcomeOf = (program) => () => callTool(machine, agent, "last", program, revisions[program] ?? 0);
      for (const program of GUARDS) await expect.poll(outcomeOf(program), SETTLING).toBe("denied");
      expect(await outcomeOf("harmless")()).toBe("passed");
    }
    await expect.poll(async () => (await machine.device.status())?.spool, SETTLING).toEqual({ bytes: 0, gaps: 0 });
  }
  await expect.poll(() => backlog(tenant), SETTLING).toMatchObject({ pending: 0, dead: 0 });

  const missing = calls.filter((call) => call.outcome !== "unanswered" && !team.isFed(call));
  const { refused } = await backlog(tenant);
  const outcomes = {};
  for (const { outcome } of calls) outcomes[outcome] = (outcomes[outcome] ?? 0) + 1;
  const figures = { seed: SEED, tally, outcomes, missing: missing.length, refused, gatewayLevels, deviceLevels };
  console.dir(figures, { depth: 3 });

  expect(letThrough).toEqual([]);
  // Only a machine's own full disk costs an event, and the gateway then shows it as a gap.
  expect(missing.filter((call) => !call.metFullDisk)).toEqual([]);
  expect(refused).toBeGreaterThanOrEqual(missing.length);
  expect(missing.length).toBeGreaterThan(0);
  expectLevel(gatewayLevels, 60);
  for (const levels of deviceLevels) expectLevel(levels, 25);
});
