/** More than an event can have hooks. Its deliveries are numbered from `sequence` times this, which saves an index. */
export const ROWS_PER_EVENT = 2048;

/** A condition on `deliveries`. */
export function ofEvent(sequence: string): string {
  return `row >= ${sequence} * ${ROWS_PER_EVENT} AND row < (${sequence} + 1) * ${ROWS_PER_EVENT}`;
}

/** A condition on `deliveries`, with a JSON array bound to it. */
export const IS_LISTED = "row IN (SELECT value FROM json_each(?))";

export const RETRYING = "queue_state IN ('waiting', 'holding')";

const RELEASE_SESSION = `
  WHEN old.turn = 'holding'
    AND NOT EXISTS (SELECT 1 FROM deliveries WHERE lane = old.lane AND turn = 'holding' AND stream = old.stream)
  BEGIN
    UPDATE deliveries SET turn = 'ready' WHERE lane = old.lane AND turn = 'held' AND stream = old.stream;
  END`;

/**
 * An event is stored once, however many hooks it goes to. A body that does not fit in a row has further parts.
 *
 * A pending delivery has a `queue_state` (`turn` in this first script), and `at_ms` is when it was or will be due:
 *   ready     due, or being attempted: attempts in flight are known only in memory, so a restart repeats them
 *   waiting   failed, and has stepped aside until its retry
 *   holding   failed, and holds back its session until its retry
 *   held      behind a delivery that is holding
 * A finished delivery has none, and `at_ms` is when it finished.
 *
 * The statements that run for every delivery say OR FAIL and call no SQL function. Otherwise SQLite would copy each
 * page that they touch in order to undo them, which we never ask for: a failed write restarts the object.
 */
const INITIAL = `
  CREATE TABLE events (
    sequence INTEGER PRIMARY KEY AUTOINCREMENT,
    envelope TEXT NOT NULL,
    body BLOB
  );
  CREATE TABLE further_parts (
    sequence INTEGER NOT NULL,
    part INTEGER NOT NULL,
    body BLOB NOT NULL,
    PRIMARY KEY (sequence, part)
  );

  CREATE TABLE deliveries (
    row INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    sequence INTEGER NOT NULL,
    lane INTEGER NOT NULL,
    stream INTEGER NOT NULL,
    type TEXT NOT NULL,
    bytes INTEGER NOT NULL,
    status TEXT NOT NULL DEFAULT 'pending',
    turn TEXT,
    at_ms INTEGER NOT NULL,
    retries INTEGER NOT NULL DEFAULT 0,
    hastened INTEGER NOT NULL DEFAULT 0,
    attempt_count INTEGER NOT NULL DEFAULT 0,
    attempt_lines TEXT NOT NULL DEFAULT '',
    result TEXT
  );
  CREATE INDEX pending ON deliveries (lane, turn, stream, sequence) WHERE turn IS NOT NULL;
  CREATE INDEX retrying ON deliveries (at_ms) WHERE turn IN ('waiting', 'holding');
  CREATE INDEX finished ON deliveries (status, at_ms) WHERE turn IS NULL;

  CREATE TABLE lanes (
    lane INTEGER PRIMARY KEY AUTOINCREMENT,
    hook_id TEXT NOT NULL UNIQUE,
    hook TEXT NOT NULL,
    pace TEXT NOT NULL
  );
  CREATE TABLE tallies (
    lane INTEGER NOT NULL,
    status TEXT NOT NULL,
    count INTEGER NOT NULL,
    bytes INTEGER NOT NULL,
    PRIMARY KEY (status, lane)
  ) WITHOUT ROWID;

  CREATE TABLE idempotency_keys (key TEXT PRIMARY KEY, trace_id TEXT NOT NULL, at_ms INTEGER NOT NULL) WITHOUT ROWID;
  CREATE INDEX idempotency_keys_by_time ON idempotency_keys (at_ms);

  CREATE TABLE gaps (from_ms INTEGER PRIMARY KEY, to_ms INTEGER NOT NULL, events INTEGER NOT NULL);
  CREATE TABLE alerts (
    kind TEXT NOT NULL,
    hook_id TEXT NOT NULL,
    count INTEGER NOT NULL,
    details TEXT NOT NULL,
    due_ms INTEGER NOT NULL,
    PRIMARY KEY (kind, hook_id)
  ) WITHOUT ROWID;

  CREATE TRIGGER open_tallies AFTER INSERT ON lanes BEGIN
    INSERT INTO tallies SELECT new.lane, column1, 0, 0 FROM (VALUES ('pending'), ('succeeded'), ('skipped'), ('dead'));
  END;
  CREATE TRIGGER count_added AFTER INSERT ON deliveries BEGIN
    UPDATE tallies SET count = count + 1, bytes = bytes + new.bytes WHERE status = new.status AND lane = new.lane;
  END;
  CREATE TRIGGER count_moved AFTER UPDATE OF status ON deliveries BEGIN
    UPDATE tallies SET count = count - 1, bytes = bytes - old.bytes WHERE status = old.status AND lane = old.lane;
    UPDATE tallies SET count = count + 1, bytes = bytes + new.bytes WHERE status = new.status AND lane = new.lane;
  END;
  CREATE TRIGGER count_removed AFTER DELETE ON deliveries BEGIN
    UPDATE tallies SET count = count - 1, bytes = bytes - old.bytes WHERE status = old.status AND lane = old.lane;
  END;

  CREATE TRIGGER hold_session AFTER UPDATE OF turn ON deliveries WHEN new.turn = 'holding' BEGIN
    UPDATE deliveries SET turn = 'held'
      WHERE lane = new.lane AND turn = 'ready' AND stream = new.stream AND sequence > new.sequence;
  END;
  CREATE TRIGGER release_after_update AFTER UPDATE OF turn ON deliveries ${RELEASE_SESSION};
  CREATE TRIGGER release_after_delete AFTER DELETE ON deliveries ${RELEASE_SESSION};

  CREATE TRIGGER remove_event AFTER DELETE ON deliveries
  WHEN NOT EXISTS (SELECT 1 FROM deliveries WHERE ${ofEvent("old.sequence")})
  BEGIN
    DELETE FROM events WHERE sequence = old.sequence;
    DELETE FROM further_parts WHERE sequence = old.sequence;
  END;
`;

const PLAIN_COLUMN_NAMES = `
  ALTER TABLE deliveries RENAME COLUMN turn TO queue_state;
  ALTER TABLE deliveries RENAME COLUMN stream TO session_hash;
  ALTER TABLE lanes RENAME COLUMN pace TO backoff;
`;

const BATCH_LIMITS = "ALTER TABLE deliveries ADD COLUMN batch_limit INTEGER";

/** For a row of `deliveries`, the row of `events` that holds its body. */
export const STORED_IN = "coalesce(pack, deliveries.sequence)";

/** A table: `deliveries`, each with its `envelope`. */
export const WITH_ENVELOPES = `(
  SELECT deliveries.*, events.sequence AS stored_in, coalesce(own_envelope, envelope) AS envelope
  FROM deliveries CROSS JOIN events ON events.sequence = ${STORED_IN})`;

/** A condition on `deliveries`: those whose bodies are in a row of `events`. */
export const OF_STORED = `
  row >= (events.sequence - events.count + 1) * ${ROWS_PER_EVENT} AND row < (events.sequence + 1) * ${ROWS_PER_EVENT}`;

/**
 * Cloudflare bills each row that is written. So small events of one session that come together share a row of `events`,
 * a pack, which has the sequence of its last. Each of their deliveries then has its envelope, and its body's place.
 * For the same reason, `recount` keeps the tallies once for many deliveries, in place of a trigger for each.
 */
const PACKS = `
  ALTER TABLE events ADD COLUMN count INTEGER NOT NULL DEFAULT 1;
  ALTER TABLE deliveries ADD COLUMN pack INTEGER;
  ALTER TABLE deliveries ADD COLUMN body_at INTEGER NOT NULL DEFAULT 0;
  ALTER TABLE deliveries ADD COLUMN own_envelope TEXT;

  DROP TRIGGER count_added;
  DROP TRIGGER count_moved;
  DROP TRIGGER count_removed;
  DROP TRIGGER remove_event;
  CREATE TRIGGER remove_event AFTER DELETE ON deliveries
  WHEN NOT EXISTS (SELECT 1 FROM deliveries WHERE ${ofEvent("old.sequence")})
  BEGIN
    DELETE FROM further_parts WHERE sequence = old.sequence;
    DELETE FROM events
      WHERE sequence = coalesce(old.pack, old.sequence) AND NOT EXISTS (SELECT 1 FROM deliveries WHERE ${OF_STORED});
  END;
`;

export const MIGRATIONS = [INITIAL, PLAIN_COLUMN_NAMES, BATCH_LIMITS, PACKS];

/** What a delivery is charged beyond its body, so that tiny events cannot fill an object unseen. */
export const ROW_BYTES = 500;
