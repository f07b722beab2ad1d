import { callObject } from "./call-object.ts";
import { rootDirectory } from "./objects/directory.ts";
import type { Env } from "./objects/env.ts";
import { outboxAt } from "./objects/outbox.ts";

const PROBE_TIMEOUT_MS = 3000;
/** No tenant has this id, and an outbox that is only read stores nothing. */
const PROBE_TENANT = "health";

/** Throws unless the objects answer. Under `serve` these two are in different processes. */
export async function checkObjects(env: Env): Promise<void> {
  const limits = { deadlineAtMs: Date.now() + PROBE_TIMEOUT_MS };
  await Promise.all([
    callObject(() => rootDirectory(env).list("TENANT", { limit: 1 }), limits),
    callObject(() => outboxAt(env, PROBE_TENANT, 0).backlog(), limits),
  ]);
}
