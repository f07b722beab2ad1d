import { callObject } from "../../shared/platform/call-object.ts";
import { deviceObject } from "../../shared/platform/objects/device.ts";
import { directoryOf, rootDirectory } from "../../shared/platform/objects/directory.ts";
import type { Env } from "../../shared/platform/objects/env.ts";
import { inboxOf } from "../../shared/platform/objects/inbox.ts";
import { logOf } from "../../shared/platform/objects/log.ts";
import { objectName, partsOfName } from "../../shared/platform/objects/object.ts";
import { outboxesOf } from "../../shared/platform/objects/outbox.ts";
import { tenantOf } from "../../shared/platform/objects/tenant.ts";
import { readDeadline } from "../../shared/platform/tenancy/cache.ts";
import { GatewayError } from "../../shared/protocol/errors.ts";
import type { SessionSelector } from "../../shared/protocol/session.ts";
import { logFailure } from "../../shared/util/log.ts";
import { interruptFollowers } from "./activity.ts";
import { noSuchTenant } from "./edit.ts";

/** After this many rounds we stop waiting, and the directory's alarm erases the rest. */
const AWAITED_ROUNDS = 40;

/** Erases from every object that works. If one does not, it then throws an error that says what is left. */
export async function eraseSession(env: Env, tenantId: string, session: SessionSelector): Promise<void> {
  const { sessionId, sender } = session;
  const failed = new Set<string>();
  const attempt = <T>(part: string, work: Promise<T>): Promise<T | undefined> =>
    work.catch((error: unknown) => {
      logFailure("session.not_erased", { tenantId, part }, error);
      failed.add(part);
      return undefined;
    });

  const directory = directoryOf(env, tenantId);
  const listing = Promise.all([directory.sessionsCalled(sessionId), directory.devicesWithSession(sessionId)]);
  const [names = [], devices = []] = (await attempt("directory", listing)) ?? [];
  const states = names.filter((name) => sender === undefined || partsOfName(name)[1] === sender);

  await Promise.all([
    attempt("devices' spools", tenantOf(env, tenantId).noteErasure(session)),
    attempt("traces", logOf(env, tenantId).eraseSession(session)),
    attempt("stored messages", inboxOf(env, tenantId).eraseSession(session)),
    ...outboxesOf(env, tenantId).map((outbox) => attempt("deliveries", outbox.eraseSession(session))),
    ...devices.map((name) => attempt(`device ${name}`, deviceObject(env, tenantId, name).eraseSession(session))),
    ...states.map((name) => attempt("session state", env.SESSION.getByName(name).erase())),
  ]);
  if (failed.size === 0) return;

  const message = `The session is erased, except from what could not be read: ${[...failed].join(", ")}. Try again.`;
  throw new GatewayError("unavailable", message);
}

/** Whether all is gone already. If not, the erasure goes on in the background. */
export async function eraseTenant(env: Env, tenantId: string): Promise<boolean> {
  if (!(await mayExist(env, tenantId))) throw noSuchTenant();

  let state = "unfinished";
  try {
    for (let round = 0; round < AWAITED_ROUNDS && state === "unfinished"; round++) {
      state = await callObject(() => directoryOf(env, tenantId).eraseTenant(), { deadlineAtMs: readDeadline() });
    }
  } catch (error) {
    logFailure("tenant.not_erased", { tenantId }, error);
    await eraseWithoutDirectory(env, tenantId);
    const message = "The tenant is deleted, but its directory could not be read, so some data may be left. Try again.";
    throw new GatewayError("unavailable", message);
  }
  await interruptFollowers(env, tenantId);
  return state === "done";
}

/** A damaged Tenant object may fail, or seem empty, while the tenant's other objects hold data. */
async function mayExist(env: Env, tenantId: string): Promise<boolean> {
  const isStored = await tenantOf(env, tenantId)
    .describe()
    .then(Boolean, () => true);
  return isStored || rootDirectory(env).has("TENANT", objectName(tenantId));
}

/** Erases the objects whose names follow from the tenant's id. The id stays listed, so that deleting can be repeated. */
async function eraseWithoutDirectory(env: Env, tenantId: string): Promise<void> {
  await tenantOf(env, tenantId).erase();
  await rootDirectory(env).enrol("TENANT", objectName(tenantId));
  const stores = [logOf(env, tenantId), inboxOf(env, tenantId), ...outboxesOf(env, tenantId)];
  // Each ends by telling the directory, and that fails.
  await Promise.allSettled(stores.map((store) => store.erase()));
}
