/** What an action came to, worded from the gateway's answer. A button, switch or form shows the one that it is handed. */
export class Outcome {
  constructor(
    readonly kind: "done" | "warned" | "idle",
    readonly text: string,
  ) {}
}

export function done(text: string): Outcome {
  return new Outcome("done", text);
}

/** It was done, but the user should know more than that. */
export function warned(text: string): Outcome {
  return new Outcome("warned", text);
}

/** The gateway took the request, but what the user wanted has not happened. A form stays open. */
export function idle(text: string): Outcome {
  return new Outcome("idle", text);
}
