import type { Handler, HandlerOf, HandlerType } from "../../../../shared/protocol/handler.ts";
import { headersOf, listOf, objectOf, type Pair, textOf } from "../lib/typed.ts";
import { type RuleDraft, ruleDraftOf, ruleOf } from "./rule-draft.ts";

export type FormHandlerType = Exclude<HandlerType, "callback">;

/** In the order that the form offers them. A callback can only be registered through the SDK. */
export const FORM_HANDLER_TYPES: FormHandlerType[] = ["http", "command", "mcp_tool", "prompt", "agent", "rule", "code"];

/** The fields of every type at once, so that trying another type loses nothing. */
export interface HandlerDraft {
  type: FormHandlerType;
  url: string;
  headers: Pair[];
  allowedEnvVars: string;
  secret: string;
  command: string;
  /** An empty list is not the same as none: it too runs the command without a shell. */
  args: string[] | undefined;
  shell: "" | "bash" | "powershell";
  warm: boolean;
  sandbox: boolean;
  async: boolean;
  asyncRewake: boolean;
  server: string;
  tool: string;
  input: string;
  prompt: string;
  model: string;
  continueOnBlock: boolean;
  rule: RuleDraft;
  source: string;
  /** These come from settings files. The form has no field for them, and hands them back as they were. */
  cloud?: string;
  rewakeMessage?: string;
  rewakeSummary?: string;
}

type AnyFields = Partial<
  Omit<HandlerOf<"http">, "type"> &
    Omit<HandlerOf<"command">, "type"> &
    Omit<HandlerOf<"mcp_tool">, "type"> &
    Omit<HandlerOf<"prompt">, "type">
>;

export function handlerDraftOf(handler?: Handler): HandlerDraft {
  const fields = (handler ?? {}) as AnyFields;
  return {
    type: FORM_HANDLER_TYPES.find((type) => type === handler?.type) ?? "http",
    url: fields.url ?? "",
    headers: Object.entries(fields.headers ?? {}),
    allowedEnvVars: fields.allowedEnvVars?.join(", ") ?? "",
    secret: fields.secret ?? "",
    command: fields.command ?? "",
    args: fields.args,
    shell: fields.shell ?? "",
    warm: fields.warm ?? false,
    sandbox: fields.sandbox ?? false,
    async: fields.async ?? false,
    asyncRewake: fields.asyncRewake ?? false,
    server: fields.server ?? "",
    tool: fields.tool ?? "",
    input: fields.input ? JSON.stringify(fields.input, null, 2) : "",
    prompt: fields.prompt ?? "",
    model: fields.model ?? "",
    continueOnBlock: fields.continueOnBlock ?? false,
    rule: ruleDraftOf(handler?.type === "rule" ? handler : undefined),
    source: handler?.type === "code" ? handler.source : "",
    cloud: fields.cloud,
    rewakeMessage: fields.rewakeMessage,
    rewakeSummary: fields.rewakeSummary,
  };
}

/** `path` is where the handler stands in the request, for faults. */
export function handlerOf(draft: HandlerDraft, path: string): HandlerOf<FormHandlerType> {
  const { type } = draft;
  switch (type) {
    case "http":
      return {
        type,
        url: draft.url.trim(),
        headers: headersOf(draft.headers, `${path}.headers`),
        allowedEnvVars: listOf(draft.allowedEnvVars, /[\s,$]/),
        secret: textOf(draft.secret),
        cloud: draft.cloud,
      };
    case "command":
      return {
        type,
        command: draft.command,
        args: draft.args,
        shell: draft.shell || undefined,
        warm: draft.warm || undefined,
        sandbox: draft.sandbox || undefined,
        async: draft.async || undefined,
        asyncRewake: draft.asyncRewake || undefined,
        rewakeMessage: draft.rewakeMessage,
        rewakeSummary: draft.rewakeSummary,
        cloud: draft.cloud,
      };
    case "mcp_tool":
      return {
        type,
        server: draft.server.trim(),
        tool: draft.tool.trim(),
        input: objectOf(draft.input, `${path}.input`),
      };
    case "prompt":
      return {
        type,
        prompt: draft.prompt,
        model: textOf(draft.model),
        continueOnBlock: draft.continueOnBlock || undefined,
      };
    case "rule":
      return ruleOf(draft.rule, path);
    case "code":
      return { type, source: draft.source };
    case "agent":
      return { type, prompt: draft.prompt, model: textOf(draft.model) };
  }
}
