import * as z from "zod";

const MAX_PATTERNS = 200;
const MAX_EXCEPTIONS = 100;

const Pattern = z.string().min(1).max(2000);

function oneOrMore<Item extends z.ZodType>(
  item: Item,
  max = MAX_PATTERNS,
): z.ZodOptional<z.ZodUnion<readonly [Item, z.ZodArray<Item>]>> {
  return z.union([item, z.array(item).min(1).max(max)]).optional();
}

const DetectorSchema = z.enum(["secrets", "cards"]);
export type Detector = z.infer<typeof DetectorSchema>;

/** Every condition that is given must hold. Of a list, one item is enough. */
export const ConditionsSchema = z.strictObject({
  runs: oneOrMore(Pattern).describe(
    "A program and words that must be among its arguments, such as `git push --force`. `{a,b}` is a choice, " +
      "and `*` is any text.",
  ),
  runsOutputOf: oneOrMore(Pattern).describe("A command whose output is run as code, such as `curl`."),
  touches: oneOrMore(Pattern).describe("A glob for a file that is read, written or deleted."),
  reads: oneOrMore(Pattern).describe("A glob for a file that is read."),
  writes: oneOrMore(Pattern).describe("A glob for a file that is written or deleted."),
  deletes: oneOrMore(Pattern).describe("A glob for a file that is deleted or wiped."),
  contains: oneOrMore(Pattern).describe("A regular expression, searched for in the event's text."),
  ignoreCase: z.boolean().optional().describe("Makes `contains` ignore letter case."),
  detects: oneOrMore(DetectorSchema).describe(
    "Finds credentials of well-known formats (`secrets`) or payment card numbers (`cards`) in the event's text.",
  ),
});
export type Conditions = z.infer<typeof ConditionsSchema>;

export const RuleHandlerSchema = z.strictObject({
  type: z.literal("rule"),
  ...ConditionsSchema.shape,
  except: oneOrMore(ConditionsSchema, MAX_EXCEPTIONS).describe(
    "An object of the same conditions. It lets through one command or file, and not the rest of the line.",
  ),
  decision: z
    .enum(["deny", "ask", "redact"])
    .optional()
    .describe(
      "The default is `deny`. An event that cannot `ask` is blocked. `redact` masks what `contains` and " +
        "`detects` find, on PostToolUse, `on_user_message`, `post_tool_call` and `post_query`.",
    ),
  reason: z.string().min(1).max(2000).optional().describe("What the agent is told. Say what to do instead."),
});
export type RuleHandler = z.infer<typeof RuleHandlerSchema>;

export function listOf<Item>(value: Item | Item[] | undefined): Item[] {
  return value === undefined ? [] : Array.isArray(value) ? value : [value];
}
