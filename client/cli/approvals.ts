import type { AwaitedApproval } from "../../shared/protocol/device.ts";

/** Tells an admin which devices have yet to approve a hook, and what runs there meanwhile. */
export function approvalLines(awaited: AwaitedApproval | undefined): string[] {
  if (!awaited) return [];
  const { name: hook, devices, digest, isComplete } = awaited;
  const line = (runsEarlier: boolean, effect: string): string[] => {
    const names = devices.flatMap(({ name, runsEarlierVersion }) => (runsEarlierVersion === runsEarlier ? name : []));
    return names.length > 0 ? [`"${hook}" awaits approval on ${names.join(", ")}. Until then, ${effect}.`] : [];
  };
  return [
    ...line(true, "the earlier version runs there"),
    ...line(false, "it does not run there, and blocks if it fails closed"),
    ...(isComplete ? [] : [`Not every device was asked about "${hook}". "hookyard device list" shows them all.`]),
    `To approve, on each: hookyard device trust --digest ${digest}`,
  ];
}
