import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, it, onTestFinished } from "vitest";
import { blockOf } from "../support/answers.ts";
import { backlog, eventsIn, upTo } from "../support/deliveries.ts";
import { fire, fireGemini, forwarderIn } from "../support/forwarders.ts";
import { childrenNamed, isRunning, startServe } from "../support/gateway.ts";
import { GUARD, hooksFile, policyFolder, publisherOf } from "../support/policy-folder.ts";
import { startReceiver } from "../support/receiver.ts";
import { smallDisk } from "../support/small-disk.ts";
import { joinOnSmallDisk } from "../support/small-machine.ts";
import { DURATION_MS, dice, expectLevel, forHalfTheTime, SEED, watchLevels, within } from "../support/soak.ts";
import { until } from "../support/wait.ts";

const CALLS_A_SESSION = 300;
/** The sessions that run at once on each machine. */
const WORKERS = ["claude-code", "claude-code", "gemini"];
/** What Gemini's forwarder says when the device gives it no answer. */
const NO_DEVICE = /hookyard doctor/;
const SETTLING_MS = 180_000;
/** Longer than any wait inside a fault, since those say more exactly what is missing. */
const FAULT_LIMIT_MS = 240_000;
const settling = (message) => ({ timeout: SETTLING_MS, interval: 500, message });

// Each guard denies its own program, as in `edited 3`, for every number up to the guard's revision.
const GUARDS = ["edited", "published", "remote"];
const firstRevisions = () => ({ edited: 0, published: 0, remote: 0 });
const ruleAt = (revision) => ({ runs: upTo(revision + 1).map((number) => `edited ${number}`) });
const scriptAt = (revision) => `number=$(sed -n 's/.*"published \\([0-9]*\\).*/\\1/p')
[ "$number" -gt ${revision} ] || { echo "The published guard objects." >&2; exit 2; }`;

// Where a forwarder itself fails, Claude Code blocks the call and Gemini CLI runs it.
const AGENTS = {
  "claude-code": { fire, gate: "PreToolUse", tool_name: "Bash", pauseMs: 30, onFailure: "unanswered" },
  gemini: { fire: fireGemini, gate: "BeforeTool", tool_name: "run_shell_command", pauseMs: 100, onFailure: "passed" },
};

/** The forwarder's answer, or nothing if it failed. It may do that, but it may not keep its agent waiting. */
function forward({ name, disk }, agent, event, fields) {
  const answer = AGENTS[agent].fire(disk, event, fields).catch(() => undefined);
  return within(`${agent} on ${name} to get an answer to ${event} ${JSON.stringify(fields)}`, answer);
}

/** Kills the shells that a process has started, and tries again if it has none or one ends first. */
function killShellsOf(name, pidOf) {
  const kill = async () => childrenNamed("sh", pidOf()).every((pid) => process.kill(pid, "SIGKILL"));
  return until(() => kill().catch(() => false), `a shell of ${name} to kill`);
}

function countBy(items, keyOf) {
  const counts = {};
  for (const key of items.map(keyOf).sort()) counts[key] = (counts[key] ?? 0) + 1;
  return counts;
}

/** A gateway on a disk of its own, with three guards that fail closed and two feeds. */
async function startTeam() {
  const disk = await smallDisk(Math.ceil(80 + DURATION_MS / 1500));
  const gateway = await startServe({ dataDir: `${disk.dir}/data`, under: disk.under });
  onTestFinished(() => within("the gateway to stop", gateway.stop()).finally(disk.remove));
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
  await within("the first apply", admin.run("apply", folder.dir));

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
  function insist(what, write) {
    let lastError: unknown;
    const rest = (error) => {
      lastError = error;
      return sleep(500);
    };
    const attempt = () => within(`${what} to end`, write().catch(rest));
    return until(attempt, () => `${what} to succeed. The last try: ${lastError}`, SETTLING_MS);
  }
  return {
    disk,
    gateway,
    tenant,
    admin,
    revisions,
    isFed: ({ n }) => Object.values(feeds).every((numbers) => numbers.has(n)),
    edit() {
      const handler = ruleAt(++revisions.edited);
      return insist("a hook's edit", () => tenant.api.patch(`/v1/hooks/${rule.id}`, { handler }));
    },
    apply() {
      folder.write("guard.sh", scriptAt(++revisions.published));
      return insist("apply", () => admin.run("apply", folder.dir));
    },
  };
}

async function joinMachine({ tenant, admin }, name) {
  return {
    name,
    ...(await within(`${name} to join`, joinOnSmallDisk(tenant, name, { home: admin.home }))),
    /** The highest number that each guard has denied here. The machine must never go back on one. */
    denied: firstRevisions(),
    isForgetting: false,
    answers: 0,
    denials: 0,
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
  // These are on the small disks, and so must be read before those are removed.
  onTestFinished(({ task }) => {
    if (task.result?.state !== "fail") return;
    const logs = machines.map(({ name, device }) => [name, readFileSync(`${device.folder}/device.log`, "utf8")]);
    for (const [name, log] of [["gateway", gateway.program.stderr], ...logs]) {
      console.log(`The end of ${name}'s log:\n${log.slice(-3000)}`);
    }
  });

  let running = true;
  let streams = 0;
  const calls = [];
  const letThrough = [];

  async function callTool(machine, agent, session_id, program, number) {
    const { gate, tool_name, onFailure } = AGENTS[agent];
    const { denied, diskChanges } = machine;
    const call = { n: calls.length, machine: machine.name, agent, program, number };
    calls.push(call);
    const isForbidden = () => number <= machine.denied[program];
    const wasForbidden = isForbidden();

    const tool_input = { command: `${program} ${number} call-${call.n}` };
    const answer = await forward(machine, agent, gate, { session_id, tool_name, tool_input });
    call.metFullDisk = diskChanges % 2 === 1 || machine.diskChanges !== diskChanges;
    if (answer === undefined) call.outcome = onFailure;
    else if (!answer.includes('"deny"')) call.outcome = "passed";
    else if (NO_DEVICE.test(answer)) call.outcome = "unanswered";
    else call.outcome = answer.includes(`The ${program} guard objects.`) ? "denied" : "failed closed";

    if (call.outcome !== "unanswered") machine.answers++;
    if (call.outcome === "denied") machine.denials++;
    if (call.outcome === "denied" && !machine.isForgetting) denied[program] = Math.max(denied[program], number);
    if (call.outcome === "passed" && wasForbidden && isForbidden()) letThrough.push({ ...call, answer });
    return call.outcome;
  }

  async function work(machine, agent) {
    const { pick } = dice(++streams);
    while (running) {
      const session_id = `session-${streams++}`;
      await forward(machine, agent, "SessionStart", { session_id, source: "startup" });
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
      // Once the test has failed, nothing may be started again behind its back.
      if (!running) throw new Error("The soak has ended.");
      await within(`the fault "${name}" to end`, fault(breathe), FAULT_LIMIT_MS);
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
    await within("the launcher to end", gateway.stop());
    await gateway.restart();
  };
  async function killDevice(machine) {
    if (machine !== cramped) return machine.device.kill();
    // A full disk cannot keep a new policy, so after a restart this machine may be under an earlier one.
    Object.assign(machine, { denied: firstRevisions(), isForgetting: true });
    await machine.device.kill();
    Object.assign(machine, { denied: firstRevisions(), isForgetting: false });
  }
  /** Lasts until more calls were denied than can have been under way, which only the device can have judged. */
  function cutOff(machine) {
    const goal = machine.denials + WORKERS.length + 1;
    machine.line.cut();
    return until(() => machine.denials >= goal, `denials on ${machine.name} while its line is cut`);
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
    ...machines.map((machine, index) =>
      lane(110 + index, {
        cut: lasting(() => cutOff(machine), machine.line.restore),
        stall: lasting(machine.line.stall, machine.line.restore),
      }),
    ),
  ];
  const kills = () => [
    lane(120, {
      "launcher kill": killGateway(() => gateway.program.child.pid),
      "first workerd kill": killGateway(() => gateway.workerdPids[0]),
      "second workerd kill": killGateway(() => gateway.workerdPids[1]),
      "watchdogs' kill": lasting(
        () => killShellsOf("the launcher", () => gateway.program.child.pid),
        killGateway(() => gateway.workerdPids[0]),
      ),
    }),
    ...machines.map((machine, index) =>
      lane(130 + index, {
        "device kill": () => killDevice(machine),
        // Its reaper, its maker of pipes, and hooks that wait or run.
        "device's shells' kill": () => killShellsOf(`${machine.name}'s device`, () => machine.device.pid),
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

  const finish = () => (running = false);
  const [[gatewayLevels, ...deviceLevels]] = await Promise.all([
    direct().finally(finish),
    ...machines.flatMap((machine) => WORKERS.map((agent) => work(machine, agent).finally(finish))),
  ]);
  const outcomes = countBy(calls, ({ machine, agent, outcome }) => `${machine}, ${agent}: ${outcome}`);

  // With the faults over, each agent on each machine comes to be under the latest policy.
  for (const machine of machines) {
    // Claude Code blocks a call that gets no answer.
    expect(forwarderIn(machine.disk.outside, "PreToolUse").onFailure).toBe("block");
    for (const agent of Object.keys(AGENTS)) {
      const outcomeOf = (program) => () => callTool(machine, agent, "last", program, revisions[program] ?? 0);
      for (const program of GUARDS) {
        const what = `the latest ${program} guard, for ${agent} on ${machine.name}`;
        await expect.poll(outcomeOf(program), settling(what)).toBe("denied");
      }
      expect(await outcomeOf("harmless")()).toBe("passed");
    }
    await expect
      .poll(() => machine.device.status(), settling(`an empty spool on ${machine.name}`))
      .toMatchObject({ judge: "device", spool: { bytes: 0, gaps: 0 } });
  }
  await expect
    .poll(() => backlog(tenant), settling("the feeds' backlog to empty"))
    .toMatchObject({ pending: 0, dead: 0 });

  const answered = calls.filter((call) => call.outcome !== "unanswered");
  const missing = answered.filter((call) => !team.isFed(call));
  // Only a machine's own full disk costs an event, and the gateway then shows it as a gap.
  const lost = missing.filter((call) => !call.metFullDisk);
  const { refused } = await backlog(tenant);
  const events = { answered: answered.length, notFed: missing.length, shownAsGaps: refused, lost: lost.length };
  const run = { seconds: DURATION_MS / 1000, seed: SEED, faults: tally };
  console.dir({ ...run, outcomes, lostDenials: letThrough.length, events, gatewayLevels, deviceLevels }, { depth: 3 });

  expect(letThrough).toEqual([]);
  const verdicts = Object.keys(outcomes).filter((key) => /denied|passed/.test(key));
  expect(verdicts, "each agent on each machine had both verdicts under the faults").toHaveLength(8);
  expect(lost).toEqual([]);
  expect(refused).toBeGreaterThanOrEqual(missing.length);
  expect(missing.length).toBeGreaterThan(0);
  expectLevel(gatewayLevels, 60);
  for (const levels of deviceLevels) expectLevel(levels, 25);
});
