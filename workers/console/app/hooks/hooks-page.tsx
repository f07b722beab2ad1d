import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { rowOf } from "../../../../shared/core/formats/events.ts";
import { useIsViewer } from "../lib/role.ts";
import { changeQuery, pageUrl, useRoute } from "../lib/router.ts";
import { useList, useResource } from "../lib/use-resource.ts";
import { Button } from "../ui/button.tsx";
import { Empty, Page } from "../ui/layout.tsx";
import { Loaded } from "../ui/loaded.tsx";
import { Notice } from "../ui/notice.tsx";
import { ExportButton } from "./export.tsx";
import { HookDialog } from "./hook-dialog.tsx";
import { GROUPS, HookGroup } from "./hook-group.tsx";
import { ImportButton } from "./import.tsx";
import { Protocol } from "./protocol.tsx";
import { StarterOffer } from "./starter-offer.tsx";
import { TestEventButton } from "./test-event.tsx";

const FIRST_EVENT = "PreToolUse";
const POLL_MS = 5000;

export function HooksPage(): VNode {
  const { add, edit } = useRoute().query;
  const [showsProtocol, setShowsProtocol] = useState(false);
  const isViewer = useIsViewer();
  const list = useList("/v1/hooks", { all: true, pollMs: POLL_MS });
  const { data: seen } = useResource("/v1/seen", { pollMs: POLL_MS });
  const { data: settings } = useResource("/v1/settings", { pollMs: POLL_MS });

  const { data: hooks, version } = list;
  const lastRuns = new Map(seen?.hooks.map((sighting) => [sighting.name, sighting]));
  const addButton = (
    <Button forAdmins look="primary" icon="plus" onClick={() => changeQuery({ add: FIRST_EVENT })}>
      Add hook
    </Button>
  );

  return (
    <Page
      title="Hooks"
      about="What runs on each event, and in what order."
      actions={
        <>
          <Button icon="book" expanded={showsProtocol} onClick={() => setShowsProtocol(!showsProtocol)}>
            {showsProtocol ? "Hide" : "Show"} hook protocol
          </Button>
          <ImportButton />
          <ExportButton />
          <TestEventButton />
          {addButton}
        </>
      }
    >
      {showsProtocol && <Protocol initialEvent={hooks?.[0] ? rowOf(hooks[0]).name : FIRST_EVENT} />}
      {settings?.disableAllHooks && (
        <Notice tone="warn">
          <p>
            No hook runs, because all hooks are turned off in <a href={pageUrl("/settings/policy")}>Settings</a>.
          </p>
        </Notice>
      )}

      {hooks?.length === 0 && <StarterOffer />}
      <Loaded from={list}>
        {(all) =>
          all.length === 0 ? (
            <div class="panel">
              <Empty
                icon="hook"
                title="No hooks yet"
                about="A hook can block an action, rewrite it or record it. Add one, or import a Claude Code settings file."
                actions={addButton}
              />
            </div>
          ) : (
            GROUPS.filter(({ has }) => all.some(has)).map((group) => (
              <HookGroup key={group.name} group={group} all={all} version={version} lastRuns={lastRuns} />
            ))
          )
        }
      </Loaded>

      {hooks && !isViewer && (add || edit) && (
        <HookDialog
          key={add ?? edit}
          subject={add ? { event: add } : hooks.find(({ id }) => id === edit)}
          version={version}
          onClose={() => changeQuery({ add: undefined, edit: undefined })}
        />
      )}
    </Page>
  );
}
