// The local gateway runs in two processes, and a Durable Object binding reaches only objects of its own. So the
// launcher puts these two ends between a binding and an object of the other process. None of this is deployed.

interface Call {
  binding: string;
  name: string;
  method: string;
  args: unknown[];
}

type Methods = Record<string, (...args: unknown[]) => Promise<unknown>>;

interface Namespace {
  getByName(name: string): Methods;
}

interface FarEnd {
  /** Without a call, it only shows that the process is up. */
  relay(call?: Call): Promise<unknown>;
}

/** A thrown error would cross without the marks that tell its caller whether to try again, so it is returned. */
interface Failure {
  bridgedError: { message: string; remote?: boolean; retryable?: boolean; durableObjectReset?: boolean };
}

const RECONNECT_MS = 20;

/** The Worker behind a process's private socket. */
export default {
  async relay(call: Call | undefined, env: Record<string, Namespace>): Promise<unknown> {
    const result = await (call &&
      env[call.binding]
        ?.getByName(call.name)
        [call.method]?.(...call.args)
        .catch(toFailure));
    // With its disposer on it, a result would keep this call open until the caller's request ends.
    if (result instanceof Object) Reflect.deleteProperty(result, Symbol.dispose);
    return result;
  },
};

function toFailure(error: Error): Failure {
  return { bridgedError: { ...error, message: error.message } };
}

let isUp = false;

/** Stands in for a namespace. It carries method calls, and no `fetch`. */
export function remoteNamespace({ BINDING, FAR_END }: { BINDING: string; FAR_END: FarEnd }): Namespace {
  async function relay(call: Call): Promise<unknown> {
    // The processes start together, and an alarm can ring in one before the other listens.
    while (!isUp) {
      await FAR_END.relay(undefined).then(
        () => (isUp = true),
        () => scheduler.wait(RECONNECT_MS),
      );
    }
    const result = await FAR_END.relay(call);
    const error = (result as Partial<Failure> | undefined)?.bridgedError;
    if (error) throw Object.assign(new Error(error.message), error);
    return result;
  }

  const methodOf = (name: string, method: string): Methods[string] | undefined =>
    method === "then" ? undefined : (...args) => relay({ binding: BINDING, name, method, args });
  return { getByName: (name) => new Proxy({}, { get: (_, method: string) => methodOf(name, method) }) };
}
