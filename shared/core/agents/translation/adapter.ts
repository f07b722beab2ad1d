import type { CodingAgent } from "../../../protocol/agent.ts";
import { JsonDocument } from "../../../protocol/document.ts";
import { GatewayError } from "../../../protocol/errors.ts";
import { HEADER } from "../../../protocol/headers.ts";
import { MAX_BODY_BYTES, MAX_CALL_PARTS } from "../../../protocol/limits.ts";
import { isObject, RawJson, writeJson } from "../../../util/json/raw.ts";
import { memberSpans } from "../../../util/json/scan.ts";
import { MAX_PATH_CHARS } from "../../match/glob.ts";
import type { Agent, AgentEvent, Part, Translation, TranslationContext } from "../agent.ts";
import type { Call, Calls, Fields, NativeCall } from "./calls.ts";
import type { NativeEvent } from "./events.ts";
import { type McpNames, mcpNamesIn } from "./mcp-names.ts";
import { type Message, messageOf } from "./message.ts";
import { responseOf } from "./output.ts";

/** What is particular to one coding agent whose events are judged by hooks in Claude Code's format. */
export interface Client {
  name: CodingAgent;
  events: readonly NativeEvent[];
  ignores?(native: JsonDocument, event: NativeEvent): boolean;
  /** Members to replace before a trace keeps the payload. */
  masks?(native: JsonDocument): Fields;
  /** The members that Claude Code would send in this event, as far as the client lacks them or has them otherwise. */
  members(native: JsonDocument, event: NativeEvent): Fields;
  /** The client's members that hooks get under other names, or have no use for. */
  leavesOut: readonly string[];
  /** `event` has the members above. */
  calls(call: NativeCall, event: JsonDocument, mcpNames: McpNames): Calls;
  /** What the model would see of a tool that has run: text, or else a `tool_response` that needs no translation. */
  output(event: JsonDocument): unknown;
  answer(message: Message, event: NativeEvent): object;
}

type Source = AgentEvent & NativeEvent;

export function adapterFor(client: Client): Agent {
  const sources = client.events.map((event): Source => ({ ...event, agent: client.name }));
  return {
    name: client.name,
    dialect: "claude-code",
    events: new Map(sources.flatMap((event) => [event.name, event.alias ?? []].flat().map((name) => [name, event]))),
    ignores: (native, event) => client.ignores?.(native, event as Source) ?? false,
    toFormat: (native, event, context) => translate(client, native, event as Source, context),
    obeys: (event) => event as Source,

    toNative(verdict, event) {
      const body = writeJson(client.answer(messageOf(verdict), event as Source));
      return { body: body === "{}" ? "" : body, notes: [] };
    },

    // A session's directory is its project, as the one in which Claude Code starts is.
    factsIn: (headers, native) => ({
      projectRoot: headers.get(HEADER.projectRoot) || native?.string("workspace_cwd") || native?.string("cwd"),
      home: headers.get(HEADER.home) || undefined,
    }),
    announcesSession: ({ row }) => row.beforeMcpServers !== undefined,
  };
}

function translate(client: Client, native: JsonDocument, sent: Source, context: TranslationContext): Translation {
  const named = native.string("hook_event_name") ?? sent.name;
  if (named !== sent.name) {
    throw new GatewayError("unreadable", `The event is not valid. It is no ${sent.name}, the event in the URL.`);
  }

  const event = native.with(client.members(native, sent));
  const { failureRow } = sent;
  const source = failureRow && event.value.error !== undefined ? { ...sent, row: failureRow } : sent;
  const common = {
    ...membersOf(event, client.leavesOut),
    hook_event_name: source.row.name,
    hookyard: { agent: client.name, event: sent.name },
  };

  const name = event.string("tool_name");
  if (name === undefined) {
    const payload = JsonDocument.parse(writeJson(common));
    return { source, native, parts: [{ payload, alternatives: [] }], nativeInput: () => undefined };
  }

  if (name.length > MAX_PATH_CHARS)
    throw new GatewayError("unreadable", "The event is not valid. Its tool's name is too long.");
  const where = { cwd: event.string("cwd"), home: context.headers.get(HEADER.home) || undefined };
  const call = { name, input: event.value.tool_input, raw: event.member("tool_input"), ...where };
  const read = (each: NativeCall): Calls => client.calls(each, event, mcpNamesIn(context.hooks));
  const { calls, nativeInput, exactInput } = withBothTildes(call, read);
  const output = source === sent ? client.output(event) : undefined;
  return {
    source,
    native: native.with(client.masks?.(native) ?? {}),
    parts: partsOf(calls, common, output, native.text.length + MAX_BODY_BYTES),
    nativeInput: (inputs) => asRaw(nativeInput(inputs)),
    exactInput: asRaw(exactInput),
  };
}

/** Not every tool takes `~` for the home folder, and to one that does not, `~/../a` is a file of the project. */
function withBothTildes(call: NativeCall, read: (call: NativeCall) => Calls): Calls {
  const expanded = read(call);
  const text = call.raw?.text ?? "";
  if (!text.includes("~") || !/\.\.|%2e/i.test(text)) return expanded;

  const literal = read({ ...call, home: `${call.cwd}/~` }).calls;
  const calls = expanded.calls.map((each, index) => {
    const other = literal[index];
    if (!other || writeJson(other) === writeJson(each)) return each;
    return { ...each, alternatives: [...(each.alternatives ?? []), other, ...(other.alternatives ?? [])] };
  });
  return { ...expanded, calls };
}

function partsOf(calls: Call[], common: Fields, output: unknown, maxChars: number): Translation["parts"] {
  let count = 0;
  let chars = 0;
  const payloadOf = (call: Call): JsonDocument => {
    const tool_response = typeof output === "string" ? responseOf(call, output) : output;
    const members = { tool_name: call.name, tool_input: call.input, tool_response, ...(call.cwd && { cwd: call.cwd }) };
    const text = writeJson({ ...common, ...members });
    chars += text.length;
    if (++count > MAX_CALL_PARTS || chars > maxChars) {
      throw new GatewayError(
        "too_large",
        `A call may name ${MAX_CALL_PARTS} files, and fewer if it is large. Split it.`,
      );
    }
    return JsonDocument.parse(text);
  };
  const parts = calls.map(
    (call): Part => ({ payload: payloadOf(call), alternatives: call.alternatives?.map(payloadOf) ?? [] }),
  );
  return parts as Translation["parts"];
}

/** An object's members, each as the JSON text that was sent. */
function membersOf({ text }: JsonDocument, leftOut: readonly string[]): Fields {
  const members = [...memberSpans(text)].filter(([name]) => !leftOut.includes(name));
  return Object.fromEntries(
    members.map(([name, spans]) => [name, new RawJson(text.slice(spans.at(-1)?.start, spans.at(-1)?.end))]),
  );
}

function asRaw(value: unknown): RawJson | undefined {
  return value === undefined ? undefined : new RawJson(writeJson(value));
}

/** A member of a member, which may be missing or of another type. */
export function memberOf(value: unknown, name: string): unknown {
  return isObject(value) ? value[name] : undefined;
}
