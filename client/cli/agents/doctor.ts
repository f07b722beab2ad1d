import { messageOf } from "../../../shared/protocol/errors.ts";
import { HEALTH_LABELS } from "../../../shared/protocol/health-labels.ts";
import type { WhoAmI } from "../../../shared/protocol/key.ts";
import type { Examination, Route } from "../../agents/agent.ts";
import { type Finding, note, ok, problem } from "../../agents/findings.ts";
import { AGENTS } from "../../agents/index.ts";
import { Api, ApiError } from "../../base/api.ts";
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
  const routes = agents.flatMap((agent) => agent.routes);

  const findings = routes.length === 0 ? await examineLogin() : [];
  for (const route of routes) findings.push(...(await examineRoute(route, root)));
  const exposed = routes.length > 0 && (await savedAdminKey());
  if (exposed) findings.push(note(exposed.what, exposed.fix));
  for (const agent of agents) findings.push(...agent.findings, ...agent.nativeHooks.map(describeNativeHook));

  // Two installations for one tenant share their gateway and device.
  const distinct = [...new Map(findings.map((finding) => [finding.what, finding])).values()];
  const { length: problems } = distinct.filter(({ status }) => status === "problem");
  const summary = problems === 0 ? "No problems found." : `Found ${count(problems, "problem")}.`;
  printResult(distinct, output, ...distinct.flatMap(linesOf), "", summary);
  if (problems > 0) process.exitCode = 1;
}

async function examineRoute({ profile, connection, keyFix, examine }: Route, root: string): Promise<Finding[]> {
  const { findings, me } = await examineGateway(profile, keyFix);
  return [
    ...findings,
    ...(connection ? await examineInstalledDevice(connection, keyFix) : []),
    ...(await examine(me !== undefined)),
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
        : problem(messageOf(error), 'Start the gateway. If its hooks block you meanwhile, run "hookyard pause".');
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
