import type { Command } from "commander";
import { createProgram } from "../../../client/cli/program.ts";
import { type CliOptions, Program, startCli } from "../../support/cli.ts";
import { OPERATOR_TOKEN } from "../../support/gateway.ts";
import { payloadPath } from "../../support/payloads.ts";
import { denying, publisherOf } from "../../support/policy-folder.ts";
import { reservePort } from "../../support/ports.ts";
import { scratchDir } from "../../support/scratch.ts";
import { devicesIn } from "../../support/supervised.ts";
import { newHome, standInManager } from "../../support/team.ts";
import { newest, stoppedEvent } from "./stock.ts";
import { type Interface, outlastLease, timed, type Visit } from "./tour.ts";

const PLAIN_READS = `--version, alerts list, alerts rules, console, deliveries list, deliveries status, device list,
  hooks list, invites list, keys list, messages, packs list, publishers key, publishers list, secrets list, settings list,
  shadow, stats, traces, versions`.split(/,\s+/);

const EVENT = payloadPath("PreToolUse");

interface Options extends CliOptions {
  /** What a command that keeps running prints once it is ready. */
  ready?: RegExp;
}

/** The runner takes a row's name, which starts with the command, and the rest of its arguments. */
function runnerFor(visit: Visit, shared: CliOptions) {
  return async (row: string, args: string[] = [], { ready, ...options }: Options = {}) => {
    let program: Program;
    await timed(visit, row, async () => {
      program = startCli([...row.replace(/,.*/, "").split(" "), ...args], { ...shared, ...options });
      const isReady = new Promise((done) =>
        program.child.stdout.on("data", () => ready?.test(program.stdout) && done(0)),
      );
      const code = await Promise.race([isReady, program.ended.then(({ code }) => code)]);
      if (code !== 0) throw new Error(`${row} ended with ${code}: ${program.stderr}${program.stdout}`);
    });
    const { stdout } = await program.stop();
    return args.includes("--json") ? JSON.parse(stdout) : stdout;
  };
}

type Run = ReturnType<typeof runnerFor>;

function namesUnder({ commands }: Command): string[] {
  return commands.flatMap((command) =>
    command.commands.length > 0 ? namesUnder(command).map((name) => `${command.name()} ${name}`) : command.name(),
  );
}

export const commands: Interface = {
  floor: "bare node",
  isTimedFromAfar: true,
  everything: () => namesUnder(createProgram()),

  async tour(visit) {
    const env = {
      HOOKYARD_URL: visit.url,
      HOOKYARD_KEY: visit.tenant.adminKey,
      HOOKYARD_OPERATOR_TOKEN: OPERATOR_TOKEN,
    };
    const run = runnerFor(visit, { home: visit.publisher.home, env });
    const stopped = await stoppedEvent(visit);
    await run("send", [EVENT]);
    await deliveries(run, visit);
    await Promise.all([reads(run, visit, stopped.id), outlastLease()]);
    await run("except", [stopped.id]);
    await run("sessions delete", [stopped.session, "--yes"]);
    for (const part of [policy, access, operator, machine]) await part(run, visit);
  },
};

async function reads(run: Run, visit: Visit, trace: string) {
  await timed(visit, "bare node", () => new Program(["-e", "0"]).ended);
  for (const command of PLAIN_READS) await run(command);
  await run("hooks show", ["rule"]);
  await run("traces, one", [trace]);
  await run("traces, of a hook", ["--hook", "rule"]);
  await run("traces, by absent text", ["--text", "absent"]);
  await run("tail", [], { ready: /PreToolUse/ });
  await run("versions, one", ["3"]);
  await run("changes", ["3"]);
  await run("explain", [EVENT]);
  await run("try", ["rule", "--trace", trace]);
  await run("backtest", ["rule"]);
  await run("test", [visit.folder.dir]);
}

async function policy(run: Run, { tenant, settingsPath, folder }: Visit) {
  const [{ version }] = await tenant.api.list("/v1/versions", {}, 1);
  await run("hooks add", ["name=added", "event=PreToolUse", "handler.type=rule", "handler.runs=added"]);
  await run("hooks set", ["added", "matcher=Bash"]);
  await run("hooks order", ["added", "rule"]);
  for (const action of ["disable", "enable", "delete"]) await run(`hooks ${action}`, ["added"]);
  await run("import", [settingsPath, "--source", "shop", "--project", "shop"]);
  for (const action of ["remove", "add"]) await run(`packs ${action}`, ["starter"]);
  await run("settings set", ["retention.days=8"]);
  await run("rollback", [String(version)]);

  await run("secrets set", ["ADDED"], { stdin: "secret" });
  await run("secrets delete", ["ADDED"]);
  await run("alerts set", ["added", "metric=failures", "threshold=5"]);
  await run("alerts remove", ["added"]);

  folder.write("guard.sh", denying(crypto.randomUUID()));
  await run("apply", [folder.dir]);
  await run("publishers add", [publisherOf(tenant).fingerprint, "added", "--yes"]);
  await run("publishers withdraw", ["added", "--yes"]);
  for (const action of ["confirm", "reset"]) await run(`publishers ${action}`, ["--yes"]);
}

async function deliveries(run: Run, visit: Visit) {
  const dead = await newest(visit, "/v1/deliveries?status=dead");
  for (const action of ["show", "resend"]) await run(`deliveries ${action}`, [dead]);
  await run("deliveries recover", ["--since", new Date().toISOString()]);
  for (const action of ["pause", "resume", "retry"]) await run(`deliveries ${action}`, ["dead"]);
}

async function access(run: Run) {
  await run("keys create", ["viewer", "--name", "added"]);
  await run("keys revoke", ["added"]);
  const home = scratchDir();
  for (const command of ["login", "logout"]) await run(command, [], { home });
}

async function operator(run: Run) {
  await run("serve", ["--port", String(await reservePort())], { home: scratchDir(), ready: /listening/ });
  await run("tenants create", ["added"]);
  await run("tenants list");
  await run("tenants set", ["added", "quotas.eventsPerSecond=200"]);
  await run("tenants key", ["added"]);
  await run("tenants delete", ["added", "--yes"]);
}

/** A machine's life, in a scratch home. */
async function machine(asAdmin: Run, visit: Visit) {
  const { token } = await asAdmin("invite", ["added", "--uses", "3", "--json"]);
  const home = newHome();
  const { env } = standInManager();
  visit.bench.defer(() => Promise.all(devicesIn(home).map((device) => device.stop())));
  const run = runnerFor(visit, { home, env });

  const { device } = await run("join", [visit.url, token, "--yes", "--no-service", "--json"]);
  await run("install", ["claude-code"]);
  await run("device start");
  await run("publishers trust", [visit.publisher.fingerprint]);
  const hooks = await run("device trust, list", ["--list", "--json"]);
  const digests = hooks.map(({ digest }) => digest);
  await run("device trust", ["--digest", ...digests]);
  await run("doctor");
  await run("device untrust", [digests[0]]);
  for (const command of ["pause", "resume"]) await run(command);
  await run("device", [], { ready: /is connected/ });
  await asAdmin("device release", [device]);
  await run("uninstall");
  await asAdmin("device remove", [device]);
  await run("run", ["--url", visit.url, "--", "true"], { home: newHome(), env: { ...env, HOOKYARD_INVITE: token } });
  await asAdmin("invites revoke", ["added"]);
}
