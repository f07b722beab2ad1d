import { CLAUDE_CODE_EVENTS } from "../../formats/claude-code/events.ts";
import { factsIn } from "../../formats/claude-code/forwarder.ts";
import { type Agent, eventsOfFormat } from "../agent.ts";
import { additions } from "./additions.ts";
import { answer } from "./answer.ts";
import { isFromAnotherClient } from "./other-clients.ts";

/** The events whose forwarders are commands, and so know the project root. */
const ANNOUNCEMENTS = ["Setup", "SessionStart", "CwdChanged"];

export const claudeCode: Agent = {
  name: "claude-code",
  dialect: "claude-code",
  events: eventsOfFormat("claude-code", CLAUDE_CODE_EVENTS),
  ignores: isFromAnotherClient,

  obeys({ row }, { headless }) {
    if (headless) return row;
    return {
      decisions: row.decisions.filter((decision) => decision !== "defer"),
      effects: row.effects,
      because: "the session is not known to be headless, and a terminal would run the tool.",
    };
  },

  toNative: (verdict, { row }) => answer(verdict, row),
  factsIn,
  announcesSession: ({ name }) => ANNOUNCEMENTS.includes(name),
  additions,
};
