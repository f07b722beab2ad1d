import type { VNode } from "preact";
import type { LastSeen } from "../../../../shared/protocol/activity.ts";
import type { HookView } from "../../../../shared/protocol/hook-input.ts";
import { write } from "../lib/api.ts";
import { useIsViewer } from "../lib/role.ts";
import { changeQuery, pageUrl } from "../lib/router.ts";
import { useOptimistic } from "../lib/use-optimistic.ts";
import { Button } from "../ui/button.tsx";
import { Code } from "../ui/code.tsx";
import { ConfirmButton, DetailSheet, DialogButton } from "../ui/dialog.tsx";
import { Switch } from "../ui/fields.tsx";
import { HealthBadge, HealthNotes } from "../ui/health.tsx";
import { Icon } from "../ui/icon.tsx";
import { RelativeTime } from "../ui/time.tsx";
import { HandlerLine, HookTraits, ModeBadge } from "./hook-summary.tsx";

interface HookCardProps {
  hook: HookView;
  version?: number;
  lastRun?: LastSeen;
  isDragged: boolean;
  onGrab(event: PointerEvent): void;
  onArrowKey(event: KeyboardEvent): void;
}

export function HookCard({ hook, version, lastRun, isDragged, onGrab, onArrowKey }: HookCardProps): VNode {
  const { id, name, health } = hook;
  const isViewer = useIsViewer();
  const [enabled, saveEnabled] = useOptimistic(hook.enabled, hook);

  const toggle = (next: boolean): Promise<void> =>
    saveEnabled(next, write("PATCH", "/v1/hooks/:id", { param: { id }, json: { enabled: next }, version }));
  // The switch itself says that it is off.
  const problems = health.problems.filter(({ state }) => state !== "off" || hook.enabled);
  const isIdle = problems.some(({ state }) => state === "off" || state === "paused");

  const title = (
    <>
      <h3>{name}</h3>
      <ModeBadge mode={hook.mode} />
      <HealthBadge health={health} />
    </>
  );
  const body = (
    <div class="hook-body">
      <HandlerLine handler={hook.handler} />
      <HookTraits hook={hook}>
        {lastRun ? (
          <a href={pageUrl("/activity", { hook: id })}>
            Last ran <RelativeTime at={lastRun.at} />
          </a>
        ) : (
          "No recent run"
        )}
      </HookTraits>
      <HealthNotes hookId={id} problems={problems} warnings={hook.warnings} />
    </div>
  );

  if (isViewer) {
    return (
      <li class="panel hook-card" aria-label={name} data-enabled={enabled} data-idle={isIdle}>
        <header class="read-only">
          <div class="row">{title}</div>
          <DefinitionButton hook={hook} />
        </header>
        {body}
      </li>
    );
  }

  return (
    <li class="panel hook-card" aria-label={name} data-enabled={enabled} data-idle={isIdle} data-dragged={isDragged}>
      <header>
        <button
          type="button"
          class="button icon-only hook-drag grip"
          data-look="quiet"
          aria-label={`Move ${name}`}
          title="Drag, or press the up and down arrows"
          onPointerDown={onGrab}
          onKeyDown={onArrowKey}
        >
          <Icon name="grip" />
        </button>
        <div class="row hook-drag" onPointerDown={onGrab}>
          {title}
        </div>
        <Button look="quiet" icon="edit" label={`Edit ${name}`} onClick={() => changeQuery({ edit: id })} />
        <ConfirmButton
          look="quiet"
          icon="trash"
          verb="Delete"
          subject={name}
          consequence="It stops running at once. Rolling back to an earlier version brings it back."
          version={version}
          onConfirm={(version) => write("DELETE", "/v1/hooks/:id", { param: { id }, version })}
        />
        <Switch label={`Run ${name}`} value={enabled} onChange={toggle} />
      </header>

      {body}
    </li>
  );
}

/** What an admin reads in the hook's form. */
function DefinitionButton({ hook: { health: _, warnings: __, ...hook } }: { hook: HookView }): VNode {
  const dialog = (close: () => void): VNode => (
    <DetailSheet title={hook.name} onClose={close}>
      <Code title="Definition" text={JSON.stringify(hook, null, 2)} />
    </DetailSheet>
  );
  return <DialogButton look="quiet" icon="book" label={`Read ${hook.name}`} dialog={dialog} />;
}
