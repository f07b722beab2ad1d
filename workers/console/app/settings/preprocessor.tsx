import type { VNode } from "preact";
import type { Preprocessor } from "../../../../shared/protocol/inbound.ts";
import { type HandlerDraft, handlerDraftOf, handlerOf } from "../hooks/handler-draft.ts";
import { HandlerFields } from "../hooks/handler-fields.tsx";
import { canRunOnDevice } from "../hooks/hook-draft.ts";
import { HandlerLine } from "../hooks/hook-summary.tsx";
import { get } from "../lib/api.ts";
import { mergeAs } from "../lib/merge.ts";
import { numberOf, textOf } from "../lib/typed.ts";
import { type Draft, draftOf } from "../lib/use-draft.ts";
import { Badge } from "../ui/badge.tsx";
import { ConfirmButton } from "../ui/dialog.tsx";
import { EditButton } from "../ui/edit-button.tsx";
import { Checkbox, TextField } from "../ui/fields.tsx";
import { Panel } from "../ui/layout.tsx";
import type { InboundPartProps } from "./inbound-part.ts";

const HANDLER_PATH = "preprocessor.handler";

interface PreprocessorDraft {
  handler: HandlerDraft;
  enabled: boolean;
  timeoutMs: string;
  device: string;
  agentId: string;
}

export function PreprocessorPanel({ settings: { preprocessor }, version, save }: InboundPartProps): VNode {
  const actions = (
    <>
      {preprocessor && (
        <ConfirmButton
          verb="Remove"
          subject="the pre-processor"
          consequence="Every inbound message then goes straight to its hooks."
          version={version}
          onConfirm={(version) => save({ preprocessor: undefined }, version)}
        >
          Remove
        </ConfirmButton>
      )}
      <EditButton
        button={{ icon: "edit", children: preprocessor ? "Edit" : "Set up" }}
        title="Pre-processor"
        sheet
        initial={preprocessorDraftOf(preprocessor)}
        version={version}
        latest={{ read: readPreprocessor, merge: mergeAs(preprocessorOf, preprocessorDraftOf) }}
        fields={preprocessorFields}
        onSave={(values, { version }) => save({ preprocessor: preprocessorOf(values) }, version)}
      />
    </>
  );

  return (
    <Panel
      title="Pre-processor"
      badge={preprocessor?.enabled === false ? <Badge>Off</Badge> : undefined}
      about="Sees each inbound message before any hook. If it fails, the message goes on."
      actions={actions}
    >
      {preprocessor ? (
        <HandlerLine handler={preprocessor.handler} />
      ) : (
        <p class="muted">None yet. Set one up to drop, store or answer messages that need no agent.</p>
      )}
    </Panel>
  );
}

function preprocessorFields({ values, bind }: Draft<PreprocessorDraft>): VNode {
  return (
    <>
      <p class="muted">
        It replies with a <code>verdict</code>: <code>pass_to_agent</code>, <code>drop</code>, <code>store</code>,{" "}
        <code>respond</code> or <code>run_tool</code>.
      </p>
      <HandlerFields draft={draftOf(bind("handler"))} path={HANDLER_PATH} types={["http", "command", "mcp_tool"]} />
      <div class="columns">
        <TextField label="Timeout (ms)" path="preprocessor.timeoutMs" placeholder="5000" {...bind("timeoutMs")} />
        <TextField
          label="Agent id"
          path="preprocessor.agentId"
          mono
          hint="Leave it empty for every agent."
          {...bind("agentId")}
        />
        {canRunOnDevice(values.handler) && <TextField label="Device" path="preprocessor.device" {...bind("device")} />}
      </div>
      <Checkbox label="On" {...bind("enabled")} />
    </>
  );
}

async function readPreprocessor(): Promise<PreprocessorDraft | undefined> {
  const { preprocessor } = await get("/v1/inbound");
  return preprocessor && preprocessorDraftOf(preprocessor);
}

function preprocessorDraftOf(preprocessor: Partial<Preprocessor> = {}): PreprocessorDraft {
  const { handler, enabled = true, timeoutMs, device = "", agentId = "" } = preprocessor;
  return { handler: handlerDraftOf(handler), enabled, timeoutMs: timeoutMs?.toString() ?? "", device, agentId };
}

function preprocessorOf({ handler, enabled, timeoutMs, device, agentId }: PreprocessorDraft): Preprocessor {
  return {
    handler: handlerOf(handler, HANDLER_PATH),
    enabled: enabled ? undefined : false,
    timeoutMs: numberOf(timeoutMs, "preprocessor.timeoutMs"),
    device: canRunOnDevice(handler) ? textOf(device) : undefined,
    agentId: textOf(agentId),
  };
}
