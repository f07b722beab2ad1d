import { checkHook, resolveHook } from "../../../shared/core/policy/hooks.ts";
import { registeredHookId } from "../../../shared/protocol/device.ts";
import {
  MAX_REGISTRATION_BYTES,
  type RegisteredHook,
  type RegisterFrame,
} from "../../../shared/protocol/device-frames.ts";
import type { Finding } from "../../../shared/protocol/errors.ts";
import type { StoredHook } from "../../../shared/protocol/hook.ts";

const RUNS_ON_DEVICE = new Set(["command", "http", "callback"]);

/** What is wrong with a registration whose fields have the right types. */
export function registrationFaults({ hooks, standby }: RegisterFrame): Finding[] {
  if (standby && hooks.length > 0) return [{ path: "hooks", message: "A standby registers no hooks" }];
  if (Buffer.byteLength(JSON.stringify(hooks)) > MAX_REGISTRATION_BYTES) {
    return [{ path: "hooks", message: `Together they are over the limit of ${MAX_REGISTRATION_BYTES} bytes` }];
  }
  return hooks.flatMap((hook, index) =>
    hookFaults(hook).map(({ path, message }) => ({
      path: `hooks[${index}].${path}`,
      message: `${message} (in "${hook.name}")`,
    })),
  );
}

function hookFaults(hook: RegisteredHook): Finding[] {
  const { handler } = hook;
  if (!RUNS_ON_DEVICE.has(handler.type)) {
    return [{ path: "handler.type", message: "A device registers only command, http and callback hooks" }];
  }
  if (handler.type === "http" && (handler.headers || handler.secret)) {
    return [{ path: "handler", message: "Keep headers and secrets on the device, which makes the request" }];
  }
  return checkHook(hook);
}

export function storedForm({ id, file, ...definition }: RegisteredHook, device: string): StoredHook {
  return { ...definition, id: registeredHookId(device, id), origin: { kind: "device", device, file } };
}

/** A lapse is not a release. Otherwise, keeping a device offline for long enough would open its gates. */
export function hooksInForce(hooks: StoredHook[], { lapsed }: { lapsed: boolean }): StoredHook[] {
  if (!lapsed) return hooks;
  return hooks.filter((hook) => {
    const { mode, onFailure } = resolveHook(hook);
    return mode === "blocking" && onFailure === "block";
  });
}
