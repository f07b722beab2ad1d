import type { VNode } from "preact";
import type { HandlerType } from "../../../../shared/protocol/handler.ts";
import { REDACTED } from "../../../../shared/protocol/redacted.ts";
import { type Draft, draftOf } from "../lib/use-draft.ts";
import { HANDLER_NAMES } from "../lib/words.ts";
import { Button } from "../ui/button.tsx";
import { Checkbox, Choice, Options, SelectField, TextField } from "../ui/fields.tsx";
import { HeadersField } from "../ui/headers-field.tsx";
import { ArgumentsField } from "./arguments-field.tsx";
import { FORM_HANDLER_TYPES, type FormHandlerType, type HandlerDraft } from "./handler-draft.ts";
import { RuleFields } from "./rule-fields.tsx";

const SECRET_BYTES = 24;
const CODE_EXAMPLE = `export default (event, { commands }) => {
  if (commands.some(({ program }) => program === "sudo")) {
    return { decision: "block", reason: "Ask the user to run this." };
  }
};`;

interface FieldsProps {
  draft: Draft<HandlerDraft>;
  /** Where the handler stands in the request, for faults. */
  path: string;
  canBeAsync?: boolean;
}

const KINDS: Record<FormHandlerType, { hint: string; Fields(props: FieldsProps): VNode }> = {
  http: { hint: "Posts the event to your endpoint, as JSON.", Fields: HttpFields },
  command: {
    hint: "Runs on a device once its owner has approved it, with the event on standard input.",
    Fields: CommandFields,
  },
  mcp_tool: { hint: "Calls a tool on one of the MCP servers in Settings.", Fields: McpToolFields },
  prompt: { hint: "Asks the model in Settings for a yes or no.", Fields: ModelFields },
  agent: { hint: "Lets the model in Settings look into the project before it decides.", Fields: ModelFields },
  rule: { hint: "Judges commands, files and text by itself.", Fields: RuleHandlerFields },
  code: { hint: "Runs your JavaScript in a sandbox.", Fields: CodeFields },
};

export function HandlerFields({ types, ...props }: FieldsProps & { types: readonly HandlerType[] }): VNode {
  const { draft, path } = props;
  const { hint, Fields } = KINDS[draft.values.type];
  return (
    <>
      <Choice
        label="Handler"
        hideLabel
        path={`${path}.type`}
        options={FORM_HANDLER_TYPES.filter((type) => types.includes(type))}
        names={HANDLER_NAMES}
        hint={hint}
        {...draft.bind("type")}
      />
      <Fields {...props} />
    </>
  );
}

function RuleHandlerFields({ draft: { bind }, path }: FieldsProps): VNode {
  return <RuleFields draft={draftOf(bind("rule"))} path={path} />;
}

function CodeFields({ draft: { bind }, path }: FieldsProps): VNode {
  return (
    <TextField
      label="JavaScript"
      path={`${path}.source`}
      required
      mono
      rows={12}
      placeholder={CODE_EXAMPLE}
      hint="It replies as an HTTP hook does. For TypeScript or imports, save it with the CLI: handler.source=@FILE."
      {...bind("source")}
    />
  );
}

function HttpFields({ draft: { values, bind, change }, path }: FieldsProps): VNode {
  const usesSecrets = values.allowedEnvVars !== "" || values.headers.some(([, value]) => value.includes("$"));
  return (
    <>
      <TextField
        label="URL"
        path={`${path}.url`}
        required
        mono
        placeholder="https://policy.example.com/check"
        {...bind("url")}
      />
      <TextField
        label="Signing secret"
        path={`${path}.secret`}
        mono
        hint={
          values.secret === REDACTED
            ? "A secret is stored. Leave this as it is to keep it, or clear it to stop signing."
            : "Signs each request as Standard Webhooks does. Copy a new one before you save: it is masked afterwards."
        }
        action={<Button onClick={() => change({ secret: newSigningSecret() })}>Generate</Button>}
        {...bind("secret")}
      />
      <HeadersField path={`${path}.headers`} {...bind("headers")} />
      {usesSecrets && (
        <TextField
          label="Secrets that the headers may read"
          path={`${path}.allowedEnvVars`}
          mono
          placeholder="POLICY_TOKEN"
          hint="A $NAME that is not listed here is sent as empty text."
          {...bind("allowedEnvVars")}
        />
      )}
    </>
  );
}

function CommandFields({ draft: { bind }, path, canBeAsync }: FieldsProps): VNode {
  return (
    <>
      <TextField
        label="Command line"
        path={`${path}.command`}
        required
        mono
        rows={2}
        placeholder="./scripts/check.sh"
        {...bind("command")}
      />
      <ArgumentsField path={`${path}.args`} {...bind("args")} />
      <SelectField label="Shell" path={`${path}.shell`} {...bind("shell")}>
        <Options labels={{ "": "The device's default", bash: "bash", powershell: "powershell" }} />
      </SelectField>
      <Checkbox label="Sandbox" hint="No network, no secrets, and no files but its own." {...bind("sandbox")} />
      <Checkbox
        label="Keep warm"
        hint="Starts the program before its event comes, to answer sooner."
        {...bind("warm")}
      />
      {canBeAsync && (
        <>
          <Checkbox label="Async" hint="Its output reaches the session with a later event." {...bind("async")} />
          <Checkbox label="Wake the agent" hint="When it ends with exit code 2." {...bind("asyncRewake")} />
        </>
      )}
    </>
  );
}

function McpToolFields({ draft: { bind }, path }: FieldsProps): VNode {
  return (
    <>
      <div class="columns">
        <TextField label="Server" path={`${path}.server`} required mono {...bind("server")} />
        <TextField label="Tool" path={`${path}.tool`} required mono {...bind("tool")} />
      </div>
      <TextField
        label="Input"
        path={`${path}.input`}
        mono
        rows={4}
        placeholder={'{ "path": "${tool_input.file_path}" }'}
        hint="A JSON object. ${a.b} in a string reads that field of the event."
        {...bind("input")}
      />
    </>
  );
}

function ModelFields({ draft: { values, bind }, path }: FieldsProps): VNode {
  return (
    <>
      <TextField
        label="Instructions"
        path={`${path}.prompt`}
        required
        rows={5}
        hint="$ARGUMENTS stands for the event."
        {...bind("prompt")}
      />
      <TextField
        label="Model"
        path={`${path}.model`}
        mono
        hint="Leave it empty for the default in Settings."
        {...bind("model")}
      />
      {values.type === "prompt" && (
        <Checkbox
          label="Continue after a block"
          hint="The agent gets the reason and keeps its turn."
          {...bind("continueOnBlock")}
        />
      )}
    </>
  );
}

function newSigningSecret(): string {
  return `whsec_${btoa(String.fromCharCode(...crypto.getRandomValues(new Uint8Array(SECRET_BYTES))))}`;
}
