import type { Device } from "./device.ts";
import type { Label } from "./labels.ts";

export function deviceState({ online, lease, judging }: Device): Label {
  if (judging?.paused) return { text: "Paused", tone: "warn" };
  if (online) return { text: "Online", tone: "good" };
  if (lease?.lapsed) return { text: "Lapsed", tone: "neutral" };
  return { text: lease || judging ? "Offline" : "No lease", tone: "neutral" };
}

export function deviceWarnings(device: Device): string[] {
  return [...device.coverageReasons, offlineWarning(device)].filter((warning) => warning !== undefined);
}

/** The gateway can run no hook on a device that is offline, whether or not its lease has lapsed. */
function offlineWarning({ online, lease, judging, hooks }: Device): string | undefined {
  if (online) return undefined;
  if (judging && !judging.connected) {
    return (
      "It is offline. If it is running, it keeps its last policy, and its events arrive when it returns. " +
      "Hooks that need the gateway fail there, and no other sender can run a hook on it."
    );
  }
  if (!lease) return undefined;

  const general = judging
    ? 'Its installed device is connected, but its "hookyard device" is not, so the hooks of its own fail.'
    : "It is offline, so every hook that needs it fails.";
  const guards = hooks.filter(({ mode, onFailure }) => mode === "blocking" && onFailure === "block");
  if (guards.length === 0) return judging ? general : `${general} A hook that fails closed then blocks.`;
  const names = guards.map(({ name }) => `"${name}"`).join(", ");
  return `${general} These fail closed, and block until it returns or is released: ${names}.`;
}
