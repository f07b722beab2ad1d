import type { VNode } from "preact";
import type { ModelSettings, ModelView } from "../../../../shared/protocol/model.ts";
import { get, write } from "../lib/api.ts";
import { textOf } from "../lib/typed.ts";
import type { Draft } from "../lib/use-draft.ts";
import { useResource } from "../lib/use-resource.ts";
import { ConfirmButton } from "../ui/dialog.tsx";
import { EditButton } from "../ui/edit-button.tsx";
import { TextField } from "../ui/fields.tsx";
import { Empty, Facts, Panel } from "../ui/layout.tsx";
import { Loaded } from "../ui/loaded.tsx";
import { NeededBy } from "./needed-by.tsx";

const DEFAULTS = { baseUrl: "https://api.anthropic.com", defaultModel: "haiku" };

export function Model(): VNode {
  const resource = useResource("/v1/model");
  return <Loaded from={resource}>{(model) => <ModelPanel model={model} version={resource.version} />}</Loaded>;
}

function ModelPanel({ model, version }: { model: ModelView; version?: number }): VNode {
  const { apiKey, baseUrl, defaultModel } = model;
  const actions = (
    <>
      {apiKey && (
        <ConfirmButton
          verb="Remove"
          subject="the model"
          consequence="Prompt and agent hooks fail until a model is set again."
          details={<NeededBy need="model" />}
          version={version}
          onConfirm={(version) => write("DELETE", "/v1/model", { version })}
        >
          Remove
        </ConfirmButton>
      )}
      <EditButton
        button={{ icon: "edit", children: apiKey ? "Edit" : "Set up" }}
        title="Model"
        initial={modelDraftOf(model)}
        latest={{ read: readModel }}
        version={version}
        fields={modelFields}
        onSave={(values, { version }) => {
          const body = {
            apiKey: values.apiKey,
            baseUrl: textOf(values.baseUrl),
            defaultModel: textOf(values.defaultModel),
          };
          return write("PUT", "/v1/model", { json: body, version });
        }}
      />
    </>
  );

  return (
    <Panel title="Model" about="What prompt and agent hooks ask." actions={actions}>
      {apiKey ? (
        <Facts
          facts={{
            "Base URL": baseUrl || DEFAULTS.baseUrl,
            "Default model": defaultModel || DEFAULTS.defaultModel,
            "API key": "Set",
          }}
        />
      ) : (
        <Empty icon="key" title="No model yet" about="Set up an API key before you add a prompt or agent hook." />
      )}
    </Panel>
  );
}

function modelDraftOf({ apiKey = "", baseUrl = "", defaultModel = "" }: ModelView): Required<ModelSettings> {
  return { apiKey, baseUrl, defaultModel };
}

async function readModel(): Promise<Required<ModelSettings> | undefined> {
  const model = await get("/v1/model");
  return model.apiKey ? modelDraftOf(model) : undefined;
}

function modelFields({ bind }: Draft<Required<ModelSettings>>): VNode {
  return (
    <>
      <TextField
        label="API key"
        path="apiKey"
        type="password"
        required
        hint="Enter it again if you change the base URL."
        {...bind("apiKey")}
      />
      <TextField
        label="Base URL"
        path="baseUrl"
        mono
        placeholder={DEFAULTS.baseUrl}
        hint="Any server that speaks the Messages API."
        {...bind("baseUrl")}
      />
      <TextField
        label="Default model"
        path="defaultModel"
        mono
        placeholder={DEFAULTS.defaultModel}
        {...bind("defaultModel")}
      />
    </>
  );
}
