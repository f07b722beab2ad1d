/**
 * The frames of a waiter's WebSocket. The gateway rings when it holds a result that wakes. The waiter, if its client
 * still shows that session, then asks to take it, and gets the text for the model as a JSON string.
 */
export const WAKE = { ring: "ring", take: "take", ping: "ping", pong: "pong", dismissedCode: 4001 } as const;
