/** What an operator needs to find a failure's subject: ids, names and counts, and never a payload or a secret. */
export type LogFields = Readonly<Record<string, string | number | boolean | undefined>>;

/**
 * Writes one line of JSON for the operator. `event` names the kind of failure, as in `trace.lost`, and stays the
 * same between releases so that it can be searched for and alerted on.
 */
export function logFailure(event: string, fields: LogFields, error?: unknown): void {
  const cause = error instanceof Error ? { error: error.message, stack: error.stack } : { error };
  console.error(JSON.stringify({ level: "error", event, ...fields, ...cause }));
}
