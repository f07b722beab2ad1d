import * as z from "zod";
import { RawJson } from "../../util/json/raw.ts";

/** What a hook can ask for besides a decision. The name is the member of its reply. */
export interface EffectSpec<Value = unknown> {
  /** What a reply may hold. */
  schema: z.ZodType;
  /** Makes one value of those that several hooks gave, which come in configured order. */
  merge(values: Value[]): Value;
  /** The value is the hook's own data, and is passed on as a `RawJson` so that big integers and key order survive. */
  raw?: true;
  /** It is text for a reader, and an agent may have a limit on its length. */
  isText?: true;
  /** The payload field that it replaces, for later stages and for the agent. */
  rewrites?: string;
  /** That field is what a tool or the model produced. */
  isOutput?: true;
  /** That field is what the user typed. */
  isUserText?: true;
  /** It makes sense only if the action goes ahead. */
  voidOnBlock?: true;
  /** It counts only as long as its hook's `allow` does. */
  needsAllow?: true;
  /** It ends the agent's turn. */
  stops?: true;
}

type Traits<Value> = Partial<Omit<EffectSpec<Value>, "schema">>;

const last = <Value>(values: Value[]): Value => values.at(-1) as Value;
const first = <Value>(values: Value[]): Value => values[0] as Value;
const union = <Item>(lists: Item[][]): Item[] => [...new Set(lists.flat())];

/** The last hook to give a value wins, unless the traits say otherwise. */
function value<Value>(schema: z.ZodType<Value>, traits?: Traits<NoInfer<Value>>): EffectSpec<Value> {
  return { schema, merge: last, ...traits };
}

function raw<Value = unknown>(schema: z.ZodType, traits?: Traits<NoInfer<Value>>): EffectSpec<Value> {
  return { schema, merge: last, raw: true, ...traits };
}

const TEXT = value(z.string(), { isText: true, merge: (texts) => texts.filter(Boolean).join("\n\n") });
const FLAG = value(z.boolean(), { merge: (flags) => flags.includes(true) });

const FieldsSchema = z.record(z.string(), z.unknown());
const DestinationSchema = z.enum(["userSettings", "projectSettings", "localSettings", "session", "cliArg"]);

const PermissionUpdateSchema = z.discriminatedUnion("type", [
  z.object({
    type: z.enum(["addRules", "replaceRules", "removeRules"]),
    rules: z.array(z.object({ toolName: z.string(), ruleContent: z.string().optional() })),
    behavior: z.enum(["allow", "deny", "ask"]),
    destination: DestinationSchema,
  }),
  z.object({ type: z.literal("setMode"), mode: z.string(), destination: DestinationSchema }),
  z.object({
    type: z.enum(["addDirectories", "removeDirectories"]),
    directories: z.array(z.string()),
    destination: DestinationSchema,
  }),
]);

const MessagesSchema = z.array(
  z.object({
    role: z.enum(["user", "assistant"]),
    content: z.union([z.string(), z.array(z.object({ type: z.string() }))]),
  }),
);

function joinLists(lists: RawJson[]): RawJson {
  return new RawJson(`[${lists.flatMap((list) => list.items().map(({ text }) => text)).join(",")}]`);
}

/** Every effect of every format. An event's row lists those that it takes. */
export const EFFECTS = {
  // Claude Code's format.
  action: value(z.enum(["accept", "decline", "cancel"]), {
    merge: (actions) => actions.findLast((action) => action !== "accept") ?? "accept",
  }),
  additionalContext: TEXT,
  classifierContext: TEXT,
  content: raw(FieldsSchema, { rewrites: "content", voidOnBlock: true }),
  continue: value(z.boolean(), { stops: true }),
  displayContent: value(z.string()),
  initialUserMessage: value(z.string()),
  interrupt: FLAG,
  reloadSkills: FLAG,
  retry: FLAG,
  sessionTitle: value(z.string()),
  stopReason: TEXT,
  suppressOriginalPrompt: FLAG,
  systemMessage: TEXT,
  terminalSequence: value(z.string(), { merge: (sequences) => sequences.join("") }),
  updatedInput: raw(FieldsSchema, { rewrites: "tool_input", voidOnBlock: true }),
  updatedMCPToolOutput: raw(z.unknown(), { rewrites: "tool_response" }),
  updatedPermissions: value(z.array(PermissionUpdateSchema), { merge: union, voidOnBlock: true, needsAllow: true }),
  updatedToolOutput: raw(z.unknown(), { rewrites: "tool_response", isOutput: true }),
  watchPaths: value(z.array(z.string()), { merge: union }),
  worktreePath: value(z.string()),

  // The conversation format. Where a schema takes `null`, that is an override like any other.
  additional_context: { ...TEXT, voidOnBlock: true } as EffectSpec<string>,
  args_override: raw(FieldsSchema.nullable(), { rewrites: "args", voidOnBlock: true }),
  block_message: value(z.string(), { merge: first }),
  /** What the inbound stage did with a message. No hook can set it. */
  inbound: value<object>(z.never()),
  messages_append: raw<RawJson>(MessagesSchema, { merge: joinLists, voidOnBlock: true }),
  messages_override: raw<RawJson>(MessagesSchema, { rewrites: "messages", voidOnBlock: true }),
  query_override: value(z.string(), { rewrites: "query", isUserText: true, voidOnBlock: true }),
  response_override: value(z.string(), { rewrites: "agent_response", isOutput: true, voidOnBlock: true }),
  result_override: raw(z.unknown(), { rewrites: "result_override", voidOnBlock: true }),
  result_transform: raw(z.unknown(), { rewrites: "result", isOutput: true, voidOnBlock: true }),
  system_prompt_override: value(z.string(), { rewrites: "system_prompt", voidOnBlock: true }),
  ui_message: TEXT,
};

export type EffectName = keyof typeof EFFECTS;
export type EffectValues = { [Name in EffectName]: ReturnType<(typeof EFFECTS)[Name]["merge"]> };
export type Effect = { [Name in EffectName]: { name: Name; value: EffectValues[Name] } }[EffectName];

export function isEffectName(name: string): name is EffectName {
  return Object.hasOwn(EFFECTS, name);
}

export function valuesOf<Name extends EffectName>(effects: readonly Effect[], name: Name): EffectValues[Name][] {
  return effects.filter((effect) => effect.name === name).map(({ value }) => value as EffectValues[Name]);
}

/** One value for each effect, in the order of first mention. Of two that replace the same field, the later stays. */
export function mergeEffects(effects: readonly Effect[]): Partial<EffectValues> {
  const lastWriter = new Map(effects.map(({ name }) => [EFFECTS[name].rewrites ?? name, name]));
  const merged: Record<string, unknown> = {};
  for (const name of new Set(effects.map((effect) => effect.name))) {
    const spec = EFFECTS[name] as EffectSpec;
    if (lastWriter.get(spec.rewrites ?? name) === name) merged[name] = spec.merge(valuesOf(effects, name));
  }
  return merged;
}

/** The payload fields that these effects replace, the last writer winning. */
export function rewrittenFields(effects: readonly Effect[]): Record<string, unknown> {
  const fields: Record<string, unknown> = {};
  for (const { name, value } of effects) {
    const field = EFFECTS[name].rewrites;
    if (field !== undefined) fields[field] = value;
  }
  return fields;
}

/** Of an event's effects, the one that replaces the text that a rule can redact. */
export function redactingEffectOf(names: readonly EffectName[]): EffectName | undefined {
  return names.find((name) => EFFECTS[name].isOutput ?? EFFECTS[name].isUserText);
}

/** What a hook masks in the user's words must reach no feed and no trace. */
export function masksUserText(names: readonly EffectName[]): boolean {
  return names.some((name) => EFFECTS[name].isUserText);
}

export function isRewrite({ name }: Effect): boolean {
  return EFFECTS[name].rewrites !== undefined;
}

export function isStop({ name }: Effect): boolean {
  return EFFECTS[name].stops === true;
}
