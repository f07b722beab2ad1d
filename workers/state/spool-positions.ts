/**
 * How far this object has stored each run of each device's spool. It is never forgotten, since a device can be away for
 * any time between sending a segment and hearing that it arrived. A run costs about a hundred bytes.
 */
export class SpoolPositions {
  constructor(private readonly kv: SyncKvStorage) {}

  /** The records that have not been stored yet. */
  unseen<Record extends { position: number }>(spool: string, records: readonly Record[]): Record[] {
    const stored = this.kv.get<number>(keyOf(spool)) ?? -1;
    return records.filter(({ position }) => position > stored);
  }

  /** Call it with no `await` between it and the writes of the records, so that both are committed together. */
  advance(spool: string, last: { position: number } | undefined): void {
    if (last) this.kv.put(keyOf(spool), last.position);
  }
}

function keyOf(spool: string): string {
  return `spool:${spool}`;
}
