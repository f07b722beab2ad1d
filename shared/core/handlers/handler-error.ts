import { type Failure, type FailureCause, failed } from "../../protocol/outcome.ts";

/** Carries a failure out through code that can only throw, such as an SDK's. */
export class HandlerError extends Error {
  readonly failure: Failure & { httpStatus?: number };

  constructor(cause: FailureCause, message: string, httpStatus?: number) {
    super(message);
    this.failure = { ...failed(cause, message), httpStatus };
  }

  /** Finds one that an SDK has wrapped in errors of its own. */
  static within(error: unknown): HandlerError | undefined {
    if (error instanceof HandlerError) return error;
    return error instanceof Error ? HandlerError.within(error.cause) : undefined;
  }
}
