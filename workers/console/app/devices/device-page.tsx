import type { VNode } from "preact";
import type { Machine } from "../../../../shared/protocol/coverage.ts";
import { agentText, COVERAGE_LABELS } from "../../../../shared/protocol/coverage-labels.ts";
import type { Device } from "../../../../shared/protocol/device.ts";
import { deviceState, deviceWarnings } from "../../../../shared/protocol/device-labels.ts";
import type { Hook } from "../../../../shared/protocol/hook.ts";
import { HandlerLine, HookTraits, ModeBadge } from "../hooks/hook-summary.tsx";
import { write } from "../lib/api.ts";
import { counted, formatDuration } from "../lib/format.ts";
import { navigate, pageUrl, wayBack } from "../lib/router.ts";
import { useResource } from "../lib/use-resource.ts";
import { Badges } from "../ui/badge.tsx";
import { Command } from "../ui/code.tsx";
import { ConfirmButton } from "../ui/dialog.tsx";
import { Facts, Page, Panel } from "../ui/layout.tsx";
import { Loaded } from "../ui/loaded.tsx";
import { Notes, Notice } from "../ui/notice.tsx";
import { RelativeTime } from "../ui/time.tsx";

export const POLL_MS = 5000;

export function DevicePage({ name }: { name: string }): VNode {
  const resource = useResource("/v1/devices/:name", { param: { name }, pollMs: POLL_MS });
  const { data } = resource;
  const parent = { label: "Devices", url: wayBack("/devices") };
  const remove = data && (
    <ConfirmButton
      verb="Remove"
      subject={name}
      consequence="All of its keys are revoked, and its lease ends. Its traces stay."
      onConfirm={() => write("DELETE", "/v1/devices/:name", { param: { name } }).then(() => navigate(parent.url))}
    >
      Remove
    </ConfirmButton>
  );

  return (
    <Page
      title={name}
      badge={data && <Badges labels={[COVERAGE_LABELS[data.coverage]]} />}
      parent={parent}
      actions={remove}
    >
      <Loaded from={resource}>{(device) => <DevicePanel device={device} />}</Loaded>
    </Page>
  );
}

export function Agents({ agents }: Pick<Machine, "agents">): VNode {
  return (
    <Badges labels={agents.map((agent) => ({ text: agentText(agent), tone: agent.connected ? "neutral" : "warn" }))} />
  );
}

function DevicePanel({ device }: { device: Device }): VNode {
  const { name, lease, judging, client, lastSeenAt, lastEvent, hooks, pendingApprovals } = device;
  const facts = {
    Lease: <Lease lease={lease} />,
    "Last seen": lastSeenAt ? <RelativeTime at={lastSeenAt} /> : "Never",
    Enforces: judging?.policyVersion && `Version ${judging.policyVersion}`,
    Agents: device.agents.length > 0 && <Agents {...device} />,
    "Last event": lastEvent && (
      <a href={pageUrl("/activity", { sender: name })}>
        {lastEvent.event}, <RelativeTime at={lastEvent.at} />
      </a>
    ),
    Machine: client && `${client.hostname}, ${client.platform}`,
    Hookyard: device.hookyardVersion ?? client?.version,
    "Agent hooks may read the project": client && (device.projectTools ? "Yes" : "No"),
  };
  const warnings = [
    deviceWarnings(device),
    device.missingScripts.map(({ name, event, path }) => `The ${event} hook "${name}" cannot run: ${path} is missing.`),
  ].flat();
  const release = lease && (
    <ConfirmButton
      verb="Release"
      subject={name}
      consequence="Its lease ends, and the hooks that it registered stop applying, including those that fail closed."
      onConfirm={() => write("POST", "/v1/devices/:name/release", { param: { name } })}
    >
      Release
    </ConfirmButton>
  );

  return (
    <Panel title="Device" badge={<Badges labels={[deviceState(device)]} />} actions={release}>
      <Facts facts={facts} />
      <Notes tone="warn" notes={warnings} />
      {pendingApprovals.length > 0 && <PendingApprovals {...device} />}
      {hooks.length > 0 && (
        <>
          <h3>{counted(hooks.length, "hook")} of its own</h3>
          <ul class="item-list">{hooks.map(hookItem)}</ul>
        </>
      )}
    </Panel>
  );
}

function Lease({ lease }: Pick<Device, "lease">): VNode {
  if (!lease) return <>None</>;
  return (
    <>
      {formatDuration(lease.seconds * 1000)}, {lease.lapsed ? "lapsed" : "ends"} <RelativeTime at={lease.expiresAt} />
    </>
  );
}

function PendingApprovals({ name, pendingApprovals }: Device): VNode {
  return (
    <Notice tone="warn">
      <p class="strong">Waiting for its owner's approval</p>
      <ul>
        {pendingApprovals.map((approval) => (
          <li key={approval.hookId}>
            {approval.name} on {approval.event}: {approval.runsEarlierVersion ? "an earlier version runs" : "it fails"}{" "}
            meanwhile
          </li>
        ))}
      </ul>
      <p>Approving can be done only on {name}:</p>
      <Command text="hookyard device trust" />
    </Notice>
  );
}

function hookItem(hook: Hook): VNode {
  return (
    <li key={hook.id}>
      <p class="row">
        <span class="strong">{hook.event}</span>
        <ModeBadge mode={hook.mode} />
        <span class="muted">{hook.name}</span>
      </p>
      <HandlerLine handler={hook.handler} />
      <HookTraits hook={hook} />
    </li>
  );
}
