/** A file beside a local gateway's databases. While it is shorter than this, their disk counts as full. */
export const RESERVE_FILE = "reserve";
export const RESERVE_BYTES = 32 * 2 ** 20;
