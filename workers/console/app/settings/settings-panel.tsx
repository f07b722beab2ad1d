import type { ComponentChildren, VNode } from "preact";
import type { Settings } from "../../../../shared/protocol/config.ts";
import { get, write } from "../lib/api.ts";
import { mergeAs } from "../lib/merge.ts";
import { patchBetween } from "../lib/patch.ts";
import type { Draft } from "../lib/use-draft.ts";
import { useResource } from "../lib/use-resource.ts";
import { EditButton } from "../ui/edit-button.tsx";
import { Facts, Panel } from "../ui/layout.tsx";
import { Loaded } from "../ui/loaded.tsx";

interface SettingsPanelProps<T> {
  title: string;
  about: string;
  factsOf(settings: Settings): Record<string, ComponentChildren>;
  draftOf(settings: Settings): T;
  settingsOf(draft: T): Settings;
  fields(draft: Draft<T>): ComponentChildren;
}

/** Shows and edits one part of the tenant's settings. */
export function SettingsPanel<T extends object>(props: SettingsPanelProps<T>): VNode {
  const { title, about, factsOf, draftOf, settingsOf, fields } = props;
  const resource = useResource("/v1/settings");

  const edit = resource.data && (
    <EditButton
      button={{ icon: "edit", children: "Edit" }}
      title={title}
      initial={draftOf(resource.data)}
      version={resource.version}
      latest={{ read: () => get("/v1/settings").then(draftOf), merge: mergeAs(settingsOf, draftOf) }}
      fields={fields}
      onSave={(values, { opened, version }) =>
        write("PATCH", "/v1/settings", { json: patchBetween(settingsOf(opened), settingsOf(values)), version })
      }
    />
  );
  return (
    <Panel title={title} about={about} actions={edit}>
      <Loaded from={resource}>{(settings) => <Facts facts={factsOf(settings)} />}</Loaded>
    </Panel>
  );
}
