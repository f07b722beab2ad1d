import type { VNode } from "preact";
import type { Device } from "../../../../shared/protocol/device.ts";
import { deviceState, deviceWarnings } from "../../../../shared/protocol/device-labels.ts";
import type { Hook } from "../../../../shared/protocol/hook.ts";
import { HandlerLine, HookTraits, ModeBadge } from "../hooks/hook-summary.tsx";
import { write } from "../lib/api.ts";
import { counted, formatDuration } from "../lib/format.ts";
import { Badges } from "../ui/badge.tsx";
import { Command } from "../ui/code.tsx";
import { ConfirmButton } from "../ui/dialog.tsx";
import { Facts, Panel } from "../ui/layout.tsx";
import { Notes, Notice } from "../ui/notice.tsx";
import { RelativeTime } from "../ui/time.tsx";

export function DevicePanel({ device }: { device: Device }): VNode {
  const { name, lease, judging, client, lastSeenAt, hooks, pendingApprovals } = device;
  const facts = {
    Lease: <Lease lease={lease} />,
    "Last seen": lastSeenAt ? <RelativeTime at={lastSeenAt} /> : "Never",
    Enforces: judging?.policyVersion && `Version ${judging.policyVersion}`,
    Machine: client && `${client.hostname}, ${client.platform}`,
    Client: client?.version,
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
    <Panel title={name} badge={<Badges labels={[deviceState(device)]} />} actions={release}>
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
