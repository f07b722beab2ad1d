import { JsonDocument } from "../../protocol/document.ts";
import { clip } from "../../util/text.ts";
import { FORMATS } from "../formats/index.ts";
import { type Scrub, scrubbedExcerpt } from "../privacy/scrub.ts";
import type { FeedEvent, FeedFormat } from "./record.ts";

const EXCERPT_CHARS = 300;
/** Slack's limit for the text of a section. */
const SECTION_CHARS = 3000;
const ESCAPES: Record<string, string> = { "&": "&amp;", "<": "&lt;", ">": "&gt;" };
const VERDICT_WORDS: Record<string, string> = { block: "Blocked", ask: "Asked", defer: "Deferred", allow: "Allowed" };

/**
 * A message for an incoming webhook, with a line for each event. `plain_text` keeps an event's text from becoming a
 * mention, a link or markup, and `text` is what a notification shows.
 */
export const slack: FeedFormat = {
  write(events, { scrub }) {
    const lines = events.map((event) => asText(lineOf(event, scrub)));
    const blocks = lines.map((text) => ({ type: "section", text: { type: "plain_text", text, emoji: false } }));
    const text = lines.join("\n");
    return [JSON.stringify({ text, blocks, mrkdwn: false, unfurl_links: false, unfurl_media: false })];
  },
};

/** A channel has many readers, so secrets are masked whatever the hook says. */
function lineOf({ record, row, payload: bytes }: FeedEvent, scrub: Scrub): string {
  const { verdict = "none", event, sender, agent, reason, decidedBy, traceId } = record;
  const payload = JsonDocument.stored(bytes);
  const shown = (text: string | undefined): string | undefined => text && scrubbedExcerpt(text, EXCERPT_CHARS, scrub);
  const subject = shown(row.matcherTarget && payload.string(row.matcherTarget));
  const what = [VERDICT_WORDS[verdict], subject ? `${subject} (${event})` : event, `from ${sender} (${agent})`];
  return [
    what.filter(Boolean).join(" "),
    shown(FORMATS[row.dialect].excerpt(payload)),
    [decidedBy?.name, reason].filter(Boolean).join(": "),
    traceId,
  ]
    .filter(Boolean)
    .join(" · ");
}

/** On one line and in one direction, so that an event cannot pass for a second one. */
function asText(line: string): string {
  const escaped = line.replace(/[\s\p{Cc}\p{Bidi_Control}]+/gu, " ").replace(/[&<>]/g, (sign) => ESCAPES[sign] ?? "");
  return clip(escaped, SECTION_CHARS).replace(/&\w*$/, "");
}
