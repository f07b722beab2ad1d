import { posix } from "node:path";
import { HEADER } from "../../../protocol/headers.ts";
import type { Hook } from "../../../protocol/hook.ts";
import type { Notice } from "../../../protocol/outcome.ts";
import { cached } from "../../../util/cached.ts";
import { digestWithoutGates, KEPT_UP_TO_DATE, MANAGED, STALE_NOTICE } from "../../formats/claude-code/forwarder.ts";
import { planForwarding } from "../../formats/claude-code/forwarding-plan.ts";
import type { Effect } from "../../formats/effects.ts";
import type { Additions, AnswerContext } from "../agent.ts";

/** The events on which forwarders are checked: often enough, and where the client shows a message. */
const CHECKPOINTS = ["SessionStart", "UserPromptSubmit"];

const digests = new WeakMap<readonly Hook[], string>();

export function additions(context: AnswerContext): Additions {
  return { effects: filesToWatch(context), notices: staleForwarders(context) };
}

function staleForwarders({ event, headers, hooks }: AnswerContext): Notice[] {
  const installed = CHECKPOINTS.includes(event.name) && headers.get(HEADER.forwarders);
  if (!installed || installed === KEPT_UP_TO_DATE || installed === MANAGED) return [];

  const digest = cached(digests, hooks, () => planForwarding(hooks).digest);
  if (installed === digest || installed === digestWithoutGates(digest)) return [];
  // A resumed session has its old id, and its user needs to hear this again.
  return [{ text: STALE_NOTICE, repeats: event.name === "SessionStart" }];
}

/** In a settings file, a FileChanged matcher also tells the client what to watch. Here the answer has to. */
function filesToWatch({ event, payload, hooks }: AnswerContext): Effect[] {
  const cwd = (event.name === "SessionStart" || event.name === "CwdChanged") && payload.string("cwd");
  if (!cwd) return [];

  const paths = hooks
    .flatMap((hook) => (hook.event === "FileChanged" && hook.matcher ? hook.matcher.split("|") : []))
    .map((name) => name.trim())
    .filter((name) => name !== "" && name !== "*")
    .map((name) => (posix.isAbsolute(name) ? name : posix.join(cwd, name)));
  return paths.length === 0 ? [] : [{ name: "watchPaths", value: paths }];
}
