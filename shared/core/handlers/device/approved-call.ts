import { runsTheSame } from "../../../protocol/approval.ts";
import type { CallAnswer, DeviceCall } from "../../../protocol/device-call.ts";
import { digestOf } from "../../../protocol/device-digest.ts";
import { failed } from "../../../protocol/outcome.ts";
import type { Approvals } from "./approvals.ts";

const EARLIER_VERSION =
  'An earlier version of the hook ran, since the device\'s owner has not approved the edit with "hookyard device trust".';

/** Sends a tenant's hook in the version that the device approved, so that an edit never leaves it without its guard. */
export async function callApproved(
  { hookId, hasApprovedHeaders, ...call }: DeviceCall,
  approvals: Approvals,
  send: (call: DeviceCall) => Promise<CallAnswer>,
): Promise<CallAnswer> {
  if (call.target.kind !== "tenant" || call.target.published || hookId === undefined) return send(call);
  const latest = call.target.definition;
  const definition = await approvals.versionOf(hookId, latest);
  if (!definition || definition === latest) return send(call);

  const [approved, edited] = [definition.handler, latest.handler];
  if (approved.type === "http" && edited.type === "http" && !hasApprovedHeaders) {
    const [before, after] = [approved, edited].map((each) => digestOf([each.headers ?? {}, each.allowedEnvVars ?? []]));
    if (before !== after) return { ...failed("not_trusted", "The edit is not approved."), needsHeadersOf: approved };
  }

  const answer = await send({ ...call, target: { kind: "tenant", definition, latest } });
  if (answer.kind === "started" || answer.kind === "skipped" || runsTheSame(definition, latest)) return answer;
  const didNotRun = answer.kind === "failed" && ["not_trusted", "device_offline"].includes(answer.cause);
  return didNotRun || answer.ranLatest ? answer : { ...answer, notes: [...(answer.notes ?? []), EARLIER_VERSION] };
}
