import type { Machine } from "../../protocol/coverage.ts";
import type { ApprovalRequest, Device } from "../../protocol/device.ts";
import type { CallAnswer, DeviceCall } from "../../protocol/device-call.ts";
import type { HookDefinition, StoredHook } from "../../protocol/hook.ts";
import type { SessionSelector } from "../../protocol/session.ts";
import { type Erasable, type Namespace, objectName } from "./object.ts";

/** Tells the object which key opened a socket, so that revoking the key can close it. */
export const KEY_ID_HEADER = "hookyard-key-id";

export type DeviceStatus = Omit<Device, keyof Machine | "pendingApprovals">;

export interface DeviceBinding {
  DEVICE: Namespace<DeviceApi>;
}

export interface DeviceApi extends Erasable {
  /** Takes a WebSocket upgrade whose key has been checked. */
  fetch(request: Request): Promise<Response>;

  /** Resolves to the result or, for a command that goes on in the background, to `started`. */
  call(call: DeviceCall): Promise<CallAnswer>;
  cancel(callId: string): Promise<void>;

  /** The registered hooks that apply now. */
  hooks(): Promise<StoredHook[]>;
  /** Those too that a lapsed lease has set aside. */
  registeredHooks(): Promise<StoredHook[]>;
  status(): Promise<DeviceStatus>;
  /** For each of these hooks, the version that the device's owner approved. */
  approvedVersions(requests: ApprovalRequest[]): Promise<(HookDefinition | undefined)[]>;

  /** Ends the lease and removes its hooks. The next event sees that. */
  release(): Promise<void>;
  /** For when its keys have ended. It releases the device, and forgets all about it. */
  remove(): Promise<void>;
  revoke(keyId: string): Promise<void>;
  eraseSession(session: SessionSelector): Promise<void>;
}

export function deviceObject(env: DeviceBinding, tenantId: string, device: string): DeviceApi {
  // The RPC types cannot express `unknown`, which hooks hold, so the stub is used through the interface itself.
  return env.DEVICE.getByName(objectName(tenantId, device)) as unknown as DeviceApi;
}
