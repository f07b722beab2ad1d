/** What a callback learns besides its event. */
export interface CallbackContext {
  /** Aborts at the hook's timeout, when the agent stops waiting and when the connection is lost. */
  signal: AbortSignal;
  traceId: string;
  /** The event as it was sent. Parsing rounds integers past 2^53, and this text does not. */
  payload: string;
}
