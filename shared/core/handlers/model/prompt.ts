import type { HandlerKind } from "../handler.ts";
import { MODEL_ROLE, runModelHook } from "./model-call.ts";
import { RULING_FORMAT } from "./ruling.ts";

const SYSTEM =
  `${MODEL_ROLE}\n\n` +
  'Reply with one JSON object and nothing else: {"ok": true, "reason": "..."} if the event passes, ' +
  'and {"ok": false, "reason": "..."} if it does not. Add "impossible": true only if it never could pass.';

export const prompt: HandlerKind<"prompt"> = {
  places: ["gateway"],
  run: (call, context) =>
    runModelHook(call, context, async (model) => {
      const message = await model.ask({
        system: SYSTEM,
        messages: [await model.opening()],
        output_config: { format: { type: "json_schema", schema: RULING_FORMAT } },
      });

      const { ok, reason, impossible } = model.rulingIn(message);
      const { continueOnBlock = false } = call.hook.handler;
      return { kind: "ruling", ok, reason: reason ?? undefined, impossible: impossible ?? undefined, continueOnBlock };
    }),
};
