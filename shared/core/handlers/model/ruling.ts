import * as z from "zod";
import { tryParseJson } from "../../../util/text.ts";

export const RulingSchema = z.object({
  ok: z.boolean(),
  reason: z.string().nullish(),
  impossible: z.boolean().nullish(),
});
export type Ruling = z.infer<typeof RulingSchema>;

/** What the model is asked for. It is stricter than what is accepted, as structured output requires. */
export const RULING_FORMAT = {
  type: "object" as const,
  properties: {
    ok: { type: "boolean", description: "Whether the event passes the check." },
    reason: { type: "string", description: "Why, in a sentence or two that the agent can act on." },
    impossible: { type: "boolean", description: "True only if no further work could ever make it pass." },
  },
  required: ["ok", "reason"],
  additionalProperties: false,
};

/** Reads a reply that is one JSON object, fenced or not. JSON amid prose is no ruling: it may be quoting the event. */
export function readRuling(text: string): Ruling | undefined {
  const json = /^```(?:json)?(.*)```$/is.exec(text.trim())?.[1] ?? text;
  return RulingSchema.safeParse(tryParseJson(json)).data;
}
