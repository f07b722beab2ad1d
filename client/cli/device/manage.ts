import { agentText, type Coverage } from "../../../shared/protocol/coverage-labels.ts";
import { deviceState, deviceWarnings } from "../../../shared/protocol/device-labels.ts";
import { Api } from "../../base/api.ts";
import { findSavedKey } from "../../base/device-key.ts";
import { type OutputOptions, print, printTable } from "../../base/output.ts";
import { localTime } from "../format.ts";

export async function list({ coverage, ...options }: OutputOptions & { coverage?: Coverage }): Promise<void> {
  const api = new Api();
  const { key } = await api.get("/v1/whoami");
  const all = ["admin", "viewer"].includes(key.scope) ? await api.list("/v1/devices") : [await api.get("/v1/device")];
  const devices = all.filter((device) => coverage === undefined || device.coverage === coverage);

  printTable(
    devices,
    {
      name: ({ name }) => name,
      state: (device) => deviceState(device).text.toLowerCase(),
      coverage: (device) => device.coverage,
      agents: ({ agents }) => agents.map(agentText).join(", ") || undefined,
      hookyard: ({ hookyardVersion, client }) => hookyardVersion ?? client?.version,
      policy: ({ judging }) => judging?.policyVersion,
      "last event": ({ lastEvent }) => lastEvent && localTime(lastEvent.at),
      hooks: ({ hooks }) => hooks.length,
      unapproved: ({ pendingApprovals }) => pendingApprovals.length,
      "last seen": ({ lastSeenAt }) => lastSeenAt && localTime(lastSeenAt),
    },
    {
      ...options,
      empty: coverage
        ? `No device is ${coverage}.`
        : 'There are no devices. Add one with "hookyard invite NAME", or here with "hookyard install".',
    },
  );
  if (options.json) return;

  for (const each of devices) {
    const { name: device, missingScripts } = each;
    print(
      ...deviceWarnings(each).map((warning) => `${device}: ${warning}`),
      ...missingScripts.map(
        ({ name, event, path }) => `On ${device}, the ${event} hook "${name}" cannot run: ${path} is missing.`,
      ),
    );
  }
}

export async function release(given: string | undefined): Promise<void> {
  const api = new Api();
  const { tenant, key } = await api.get("/v1/whoami");
  const saved = findSavedKey(api, tenant.id, given ?? key.device);
  const name = given ?? key.device ?? saved?.name;
  if (name === undefined) throw new Error('This machine has no device. Name one from "hookyard device list".');

  const owner = key.scope === "ingest" && saved ? new Api(saved) : api;
  await owner.post("/v1/devices/:name/release", { param: { name } });
  print(`Released ${name}. The hooks that it registered no longer apply.`);
}
