import type { Device } from "./device.ts";

/** A hook cannot run on a device that is offline, whether or not its lease has lapsed. */
export function offlineWarning({ online, lease, hooks }: Device): string | undefined {
  if (online || !lease) return undefined;

  const guards = hooks.filter(({ mode, onFailure }) => mode === "blocking" && onFailure === "block");
  const general = "It is offline, so every hook that needs it fails.";
  if (guards.length === 0) return `${general} A hook that fails closed then blocks.`;
  const names = guards.map(({ name }) => `"${name}"`).join(", ");
  return `${general} These fail closed, and block until it returns or is released: ${names}.`;
}
