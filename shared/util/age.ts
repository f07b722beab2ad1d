const UNIT_MS: Record<string, number> = { s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };

/** The length of an age such as `15m`. Nothing if the text is no age. */
export function ageInMs(text: string): number | undefined {
  const [, amount, unit = ""] = /^(\d+)([smhd])$/.exec(text) ?? [];
  return amount ? Number(amount) * (UNIT_MS[unit] ?? 0) : undefined;
}
