import type { HandlerPorts } from "../core/handlers/handler.ts";
import type { Sandbox } from "../core/sandbox/sandbox.ts";
import { type ModelSlotsApi, SLOT_LEASE_MS } from "../protocol/model-slots.ts";
import { deviceOf, type SessionRef } from "../protocol/session.ts";
import { systemClock } from "../util/clock.ts";
import type { Limiter } from "../util/limiter.ts";
import type { Background } from "./batcher.ts";
import { callObject } from "./call-object.ts";
import { networksOf } from "./networks.ts";
import { deviceObject } from "./objects/device.ts";
import type { Env } from "./objects/env.ts";
import { sessionOf } from "./objects/session.ts";
import { loadDevice } from "./tenancy/cache.ts";
import type { TenantView } from "./tenancy/view.ts";

const LOOKUP_TIMEOUT_MS = 5000;

/** Kept, because even an `import()` of a loaded module would slow each call. */
let sandbox: Sandbox | undefined;

export interface Invocation {
  env: Env;
  ctx: Background;
  tenant: TenantView;
  session: SessionRef;
}

/** What handlers need, as a Worker provides it. */
export function handlerPorts({ env, ctx, tenant, session }: Invocation, connections: Limiter): HandlerPorts {
  return {
    clock: systemClock,
    ...networksOf(env),
    connections,
    waitUntil: (work) => ctx.waitUntil(work),
    scrub: (...args) => tenant.scrub(...args),

    devices: {
      // Never tried again, since the hook may have run. The engine keeps the time.
      call: (device, call) => deviceObject(env, tenant.id, device).call(call),
      cancel: (device, callId) => deviceObject(env, tenant.id, device).cancel(callId),
      async offersProjectTools() {
        const lookup = { env, ctx, deadlineAtMs: Date.now() + LOOKUP_TIMEOUT_MS };
        return (await loadDevice(tenant.id, deviceOf(session), lookup))?.projectTools === true;
      },
    },
    modelSlots: () => modelSlots(env, session),
    loadModelClient: () => import("../core/handlers/sdk/model-client.ts"),
    loadMcpClient: () => import("../core/handlers/sdk/mcp-client.ts"),
    loadSandbox,
  };
}

export async function loadSandbox(): Promise<Sandbox> {
  sandbox ??= (await import("./sandbox.ts")).sandbox;
  return sandbox;
}

/** One stub keeps the calls in order, so a release cannot overtake the claim that it withdraws. */
export function modelSlots(env: Env, session: SessionRef): ModelSlotsApi {
  let stub = sessionOf(env, session);
  return {
    claimSlot(claim) {
      const sentAtMs = Date.now();
      const call = (isRepeat: boolean): Promise<number | undefined> => {
        if (isRepeat) stub = sessionOf(env, session);
        return stub.claimSlot({ ...claim, waitedMs: claim.waitedMs + Date.now() - sentAtMs });
      };
      return callObject(call, { deadlineAtMs: sentAtMs + SLOT_LEASE_MS });
    },
    releaseSlot: (claim) => stub.releaseSlot(claim),
  };
}
