import type { VNode } from "preact";
import type { LastSeen } from "../../../../shared/protocol/activity.ts";
import { HEALTH_LABELS } from "../../../../shared/protocol/health-labels.ts";
import type { HookView } from "../../../../shared/protocol/hook-input.ts";
import { write } from "../lib/api.ts";
import { changeQuery, pageUrl } from "../lib/router.ts";
import { useOptimistic } from "../lib/use-optimistic.ts";
import { Badge } from "../ui/badge.tsx";
import { Button } from "../ui/button.tsx";
import { ConfirmButton } from "../ui/dialog.tsx";
import { Switch } from "../ui/fields.tsx";
import { Icon } from "../ui/icon.tsx";
import { Notes } from "../ui/notice.tsx";
import { RelativeTime } from "../ui/time.tsx";
import { toastError } from "../ui/toast.tsx";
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
  const [enabled, saveEnabled] = useOptimistic(hook.enabled, hook);

  function toggle(next: boolean): void {
    saveEnabled(next, write("PATCH", "/v1/hooks/:id", { param: { id }, json: { enabled: next }, version })).catch(
      toastError,
    );
  }

  return (
    <li class="panel hook-card" aria-label={name} data-enabled={enabled} data-dragged={isDragged}>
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
          <h3>{name}</h3>
          <ModeBadge mode={hook.mode} />
          {health.state !== "ok" && <Badge tone="warn">{HEALTH_LABELS[health.state]}</Badge>}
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
        <Notes tone="warn" notes={[...health.problems.map(({ message }) => message), ...(hook.warnings ?? [])]} />
      </div>
    </li>
  );
}
