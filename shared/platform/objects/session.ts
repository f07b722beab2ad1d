import { FORMATS } from "../../core/formats/index.ts";
import type { SessionStore } from "../../core/pipeline/ports.ts";
import type { Hook } from "../../protocol/hook.ts";
import type { ModelSlotsApi } from "../../protocol/model-slots.ts";
import type { Failure, Reply, Skip } from "../../protocol/outcome.ts";
import type { HeldResult, SessionRef } from "../../protocol/session.ts";
import { type Erasable, type Namespace, objectName, type Stub } from "./object.ts";

export interface SessionBinding {
  SESSION: Namespace<SessionApi>;
}

export interface SessionApi extends SessionStore, ModelSlotsApi, Erasable {
  /** Takes back the success of a command that went to the background, and has now failed. */
  reopenOnce(hookId: string): Promise<void>;
  /** Keeps a result for the next turn. An id that was seen before is ignored. */
  hold(id: string, result: HeldResult): Promise<void>;
}

export function sessionOf(env: SessionBinding, { tenantId, sender, sessionId }: SessionRef): Stub<SessionApi> {
  return env.SESSION.getByName(objectName(tenantId, sender, sessionId));
}

/** Passes on whatever an async command had to say. Calling it again with the same id does no harm. */
export async function reportAsyncResult(
  env: SessionBinding,
  session: SessionRef,
  hook: Hook,
  result: (Reply | Failure | Skip) & { heldOnDevice?: "all" | "text" | undefined },
  id: string,
): Promise<void> {
  const held = FORMATS[hook.dialect].background?.read(hook, result);
  if (!held || result.heldOnDevice === "all") return;
  // The device wakes the session with the text. The summary goes with the answer to the prompt that this submits.
  await sessionOf(env, session).hold(id, result.heldOnDevice ? { ...held, text: "", wakes: false } : held);
}
