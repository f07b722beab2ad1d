/** The tenant, 128 random bits, and a mark. The mark lets us refuse a made-up key without waking an object for it. */
const KEY = /^hy_([0-9a-f]{28})_[0-9a-f]{48}$/;

/** The tenant that a key belongs to, if it has a key's form. */
export function tenantIdIn(token: string): string | undefined {
  const digits = KEY.exec(token)?.[1];
  return digits && `tnt_${digits}`;
}

export function hasExpired({ expiresAt }: { expiresAt?: string | undefined }, nowMs: number): boolean {
  return expiresAt !== undefined && Date.parse(expiresAt) <= nowMs;
}
