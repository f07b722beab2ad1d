import { withApprovedHandler } from "../../../shared/protocol/approval.ts";
import type { Device } from "../../../shared/protocol/device.ts";
import { usesPluginRoot } from "../../../shared/protocol/handler.ts";
import type { HookDefinition } from "../../../shared/protocol/hook.ts";
import type { WhoAmI } from "../../../shared/protocol/key.ts";
import { type Finding, note, ok, problem } from "../../agents/findings.ts";
import { CONVENTIONS } from "../../agents/index.ts";
import { Api, ApiError } from "../../base/api.ts";
import { findSavedKey } from "../../base/device-key.ts";
import { count } from "../../base/output.ts";
import type { Profile } from "../../base/profile.ts";
import { quote } from "../../base/quote.ts";
import { findSandbox } from "../../device/confine/index.ts";
import { missingFile } from "../../device/missing-scripts.ts";
import { unexecutableProgram, wouldGainFromWarm } from "../../device/programs.ts";

/** The lease, the approvals and the commands of the device that an installation's events belong to. */
export async function examineDevice(sender: Profile, { tenant, key }: WhoAmI, root: string): Promise<Finding[]> {
  if (key.device === undefined) {
    const fix = "Install with an admin key, or with an ingest key that has a device name.";
    return [note("The key names no device, so no command hook can run on this machine.", fix)];
  }

  const api = new Api(sender);
  const deviceKey = findSavedKey(api, tenant.id, key.device);
  const commands = deviceKey && (await commandsOf(new Api(deviceKey)));
  const device = await api.get("/v1/device");

  return [
    examineLease(device),
    ...device.pendingApprovals.map(({ name, event, runsEarlierVersion }) => {
      const state = runsEarlierVersion ? "has an edit that is not approved, and runs as it was" : "is not trusted";
      return problem(`The ${event} hook "${name}" ${state} on this device.`, "Run: hookyard device trust");
    }),
    ...device.missingScripts.map(({ name, event, path }) =>
      problem(`The ${event} hook "${name}" last failed because ${path} was missing.`, "Put it back, or mend the hook."),
    ),
    ...(commands?.flatMap((hook) => examineCommand(hook, root)) ?? [
      note("This machine has no saved device key that works, so the commands of the hooks were not checked."),
    ]),
  ];
}

function examineLease({ name, online, lease, pendingApprovals }: Device): Finding {
  if (online) return ok(`The device ${name} is online${lease ? `, with a lease until ${lease.expiresAt}` : ""}.`);
  if (lease) {
    const state = lease.lapsed ? "its lease has lapsed. Its fail-closed hooks still block" : "its hooks fail";
    return problem(
      `The device ${name} is offline, and ${state}.`,
      'Run "hookyard device", or "hookyard device release".',
    );
  }

  const { length } = pendingApprovals;
  return length === 0
    ? note(`The device ${name} is not running. Only command hooks need it.`, "Run: hookyard device")
    : problem(
        `The device ${name} is not running, and ${count(length, "hook needs", "hooks need")} it.`,
        "Run: hookyard device",
      );
}

/** The device's own hooks, and the tenant's that would run on it. None if its key is refused. */
async function commandsOf(deviceApi: Api): Promise<HookDefinition[] | undefined> {
  try {
    const { hooks } = await deviceApi.get("/v1/device");
    const requests = await deviceApi.list("/v1/device/approvals");
    return [
      ...hooks,
      ...requests.map(({ definition, approved = definition }) => withApprovedHandler(definition, approved)),
    ];
  } catch (error) {
    if (error instanceof ApiError && error.status === 401) return undefined;
    throw error;
  }
}

function examineCommand({ name, event, handler, project }: HookDefinition, root: string): Finding[] {
  if (handler.type !== "command") return [];
  const findings: Finding[] = [];

  // A hook for some other project, or from a plugin, has its script somewhere else.
  const env = { ...process.env, ...CONVENTIONS.variablesFor({ projectRoot: root }) } as Record<string, string>;
  const program = !usesPluginRoot(handler) && missingFile(handler, { cwd: root, env });
  if (program && (project === undefined || !program.includes("/"))) {
    const what = `The ${event} hook "${name}" starts ${program}, which is not on the PATH or in this project.`;
    findings.push(problem(what, "Install it, or give its full path."));
  }

  const unexecutable = !usesPluginRoot(handler) && unexecutableProgram(handler, { cwd: root, env });
  if (unexecutable) {
    const what = `The ${event} hook "${name}" starts ${unexecutable}, which is not executable.`;
    findings.push(problem(what, `Run: chmod +x ${quote(unexecutable)}`));
  }

  const sandbox = handler.sandbox && findSandbox();
  if (sandbox && "lack" in sandbox) {
    findings.push(problem(`The ${event} hook "${name}" needs a sandbox, and this machine has none.`, sandbox.lack));
  }

  if (usesPluginRoot(handler)) {
    const what = `The ${event} hook "${name}" comes from a plugin, and runs twice if the agent has that plugin and the device cannot tell.`;
    findings.push(note(what, "Disable the plugin in the agent, or delete the hook."));
  }

  if (wouldGainFromWarm(handler)) {
    const fix = 'If it does nothing before it reads its input, set "warm": true.';
    findings.push(note(`The ${event} hook "${name}" starts an interpreter for every event.`, fix));
  }
  return findings;
}
