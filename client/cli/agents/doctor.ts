import { existsSync } from "node:fs";
import { AGENT_TITLES } from "../../../shared/protocol/agent-names.ts";
import { messageOf } from "../../../shared/protocol/errors.ts";
import { HEALTH_LABELS } from "../../../shared/protocol/health-labels.ts";
import type { WhoAmI } from "../../../shared/protocol/key.ts";
import type { Agent, Examination, Route } from "../../agents/agent.ts";
import { examineCursor } from "../../agents/cursor.ts";
import { type Finding, note, ok, problem } from "../../agents/findings.ts";
import { AGENTS } from "../../agents/index.ts";
import { isPresent } from "../../agents/presence.ts";
import { isManaged } from "../../agents/script/managed.ts";
import { examineManaged } from "../../agents/script/managed-setup.ts";
import { Api, ApiError } from "../../base/api.ts";
import { connectionPath, connections } from "../../base/connections.ts";
import { count, type OutputOptions, printResult } from "../../base/output.ts";
import { currentProfile, type Profile } from "../../base/profile.ts";
import { wouldGainFromWarm } from "../../device/programs.ts";
import { savedAdminKey } from "./admin-key.ts";
import { examineDevice } from "./examine-device.ts";
import { examineInstalledDevice } from "./examine-installed-device.ts";

const GATEWAY_TIMEOUT_MS = 5000;

export async function doctor({ settings = [], ...output }: OutputOptions & { settings?: string[] }): Promise<void> {
  const root = process.cwd();
  const agents = await Promise.all(AGENTS.map(async (agent) => (await agent.setup()).examine(root, settings)));
  const unconnected = AGENTS.filter(({ wiring }, index) => agents[index]?.routes.length === 0 && !isManaged(wiring));
  const routes = agents.flatMap((agent) => agent.routes);

  const findings = routes.length === 0 ? await examineLogin() : [];
  for (const { profile } of new Map(routes.map((route) => [route.profile.key, route])).values()) {
    findings.push(
      ...(await examineRoutes(
        routes.filter((route) => route.profile.key === profile.key),
        root,
      )),
    );
  }
  findings.push(
    ...examineUnconnected(unconnected),
    ...AGENTS.flatMap(({ wiring }) => examineManaged(wiring, connections())),
  );
  const exposed = routes.length > 0 && (await savedAdminKey());
  if (exposed) findings.push(note(exposed.what, exposed.fix));
  for (const agent of agents) findings.push(...agent.findings, ...agent.nativeHooks.map(describeNativeHook));
  findings.push(...examineCursor());

  // Two installations for one tenant share their gateway and device.
  const distinct = [...new Map(findings.map((finding) => [finding.what, finding])).values()];
  const { length: problems } = distinct.filter(({ status }) => status === "problem");
  const summary = problems === 0 ? "No problems found." : `Found ${count(problems, "problem")}.`;
  printResult(distinct, output, ...distinct.flatMap(linesOf), "", summary);
  if (problems > 0) process.exitCode = 1;
}

function examineUnconnected(agents: readonly Agent[]): Finding[] {
  if (agents.length === AGENTS.length)
    return [problem("No forwarders are installed on this machine.", "Run: hookyard install")];
  return agents
    .filter(isPresent)
    .map(({ name }) =>
      problem(`${AGENT_TITLES[name]} is on this machine, and is not connected.`, `Run: hookyard install ${name}`),
    );
}

/** For routes that share a key, and therefore a gateway and a device. */
async function examineRoutes(routes: Route[], root: string): Promise<Finding[]> {
  const { profile, connection, keyFix: reinstall } = routes[0] as Route;
  // Installing again takes an admin key, which someone who came by invite does not have.
  const hasJoined = connection && existsSync(connectionPath(connection, "invites"));
  const keyFix = hasJoined ? 'Join again with a new invite, or leave with "hookyard uninstall --discard".' : reinstall;
  const { findings, me } = await examineGateway(profile, keyFix);
  return [
    ...findings,
    ...(connection ? await examineInstalledDevice(connection, { reinstall, keyFix }) : []),
    ...(await Promise.all(routes.map(({ examine }) => examine(me !== undefined)))).flat(),
    ...(me ? [...(await examineHooks(profile)), ...(await examineDevice(profile, me, root))] : []),
  ];
}

async function examineHooks(profile: Profile): Promise<Finding[]> {
  const hooks = await new Api(profile).list("/v1/hooks/health");
  return hooks.map(({ name, event, health }) =>
    problem(
      `${HEALTH_LABELS[health.state]}: the ${event} hook "${name}".`,
      health.problems.map(({ message }) => message).join(" "),
    ),
  );
}

async function examineLogin(): Promise<Finding[]> {
  try {
    return (await examineGateway(currentProfile(), "Run: hookyard login URL")).findings;
  } catch (error) {
    return [problem("There is no gateway to check.", messageOf(error))];
  }
}

async function examineGateway(profile: Profile, keyFix: string): Promise<{ findings: Finding[]; me?: WhoAmI }> {
  try {
    const me = await new Api(profile).get("/v1/whoami", { timeoutMs: GATEWAY_TIMEOUT_MS });
    return { me, findings: [ok(`${profile.url} accepts the ${me.key.scope} key of the tenant "${me.tenant.name}".`)] };
  } catch (error) {
    const finding =
      error instanceof ApiError && error.status === 401
        ? problem(`${profile.url} refuses the key. ${error.message}`, keyFix)
        : problem(messageOf(error), 'If its hooks block you until it is back, run "hookyard pause".');
    return { findings: [finding] };
  }
}

function describeNativeHook({ file, definition }: Examination["nativeHooks"][number]): Finding {
  const { event, name, handler } = definition;
  const gains = handler.type === "command" && wouldGainFromWarm({ ...handler, warm: false });
  const fix =
    'It would start faster on a device: move it to a file for "hookyard device --settings", with "warm": true.';
  return note(`Native and untraced: the ${event} hook "${name}" in ${file}.`, gains ? fix : undefined);
}

function linesOf({ status, what, fix }: Finding): string[] {
  return [`${status.padEnd(8)} ${what}`, ...(fix === undefined ? [] : [`${"".padEnd(8)} ${fix}`])];
}
