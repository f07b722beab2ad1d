import type { RunHandler } from "../handler.ts";
import { JUDGE_ROLE, runJudge } from "./judge.ts";
import { RULING_FORMAT } from "./ruling.ts";

const SYSTEM =
  `${JUDGE_ROLE}\n\n` +
  'Reply with one JSON object and nothing else: {"ok": true, "reason": "..."} if the event passes, ' +
  'and {"ok": false, "reason": "..."} if it does not. Add "impossible": true only if it never could pass.';

export const runPrompt: RunHandler<"prompt"> = (call, context) =>
  runJudge(call, context, async (judge) => {
    const message = await judge.ask({
      system: SYSTEM,
      messages: [await judge.opening()],
      output_config: { format: { type: "json_schema", schema: RULING_FORMAT } },
    });

    const { ok, reason, impossible } = judge.rulingIn(message);
    const { continueOnBlock = false } = call.hook.handler;
    return { kind: "ruling", ok, reason: reason ?? undefined, impossible: impossible ?? undefined, continueOnBlock };
  });
