import type { DialectName } from "../../protocol/hook.ts";
import { conversationGuide } from "./agentheya/guide.ts";
import { claudeCodeGuide } from "./claude-code/guide.ts";
import type { FormatGuide } from "./guide.ts";

export const GUIDES: Readonly<Record<DialectName, FormatGuide>> = {
  "claude-code": claudeCodeGuide,
  agentheya: conversationGuide,
};
