// Cloudflare lets a Worker's background work finish before it retires an isolate. workerd, on SIGTERM, waits for
// requests alone, and traces are stored after their request. So the local launcher wraps the router, the families
// and the management Worker in these, and keeps one request open until their work is done. Only then may it end the
// process that holds deliveries and traces. None of this is deployed.
import { logFailure } from "../../shared/util/log.ts";

/** For requests that have no answer yet, such as an event that waits for a hook. */
const ANSWER_WAIT_MS = 2000;
const POLL_MS = 10;

type Work = Pick<ExecutionContext, "waitUntil">;

interface Worker<Env> {
  fetch(request: Request, env: Env, ctx: Work): Promise<Response>;
}

interface Background {
  tasks: Promise<unknown>[];
  isOver: boolean;
}

interface Service {
  drain(answerWaitMs: number): Promise<void>;
}

type RouterEnv = { DRAIN_PATH: string } & Record<`${string}_FAMILY` | "MANAGEMENT", Service>;

/** Answers the launcher's request at once. The answer's body ends when the request's has, and the services are idle. */
export function router(worker: Worker<RouterEnv>): Worker<RouterEnv> {
  return {
    fetch(request, env, ctx): Promise<Response> {
      if (!request.url.endsWith(env.DRAIN_PATH)) return worker.fetch(request, env, ctx);

      const families = Object.entries(env).flatMap(([name, bound]) => (name.endsWith("_FAMILY") ? bound : []));
      const services = [...(families as Service[]), env.MANAGEMENT];
      const held = new TransformStream({
        flush: async () => void (await Promise.all(services.map((each) => each.drain(ANSWER_WAIT_MS)))),
      });
      return Promise.resolve(new Response(request.body?.pipeThrough(held)));
    },
  };
}

export function service<Env>(worker: Worker<Env>): Worker<Env> & Service {
  let answering = 0;
  let finishing = 0;

  async function follow(response: Promise<Response>, work: Background): Promise<void> {
    answering++;
    await response.catch(() => undefined);
    answering--;

    finishing++;
    // The list grows meanwhile.
    for (const task of work.tasks) await task.catch((error: unknown) => logFailure("background.failed", {}, error));
    work.isOver = true;
    finishing--;
  }

  return {
    fetch(request, env, ctx): Promise<Response> {
      const work: Background = { tasks: [], isOver: false };
      // A streamed answer, as MCP gives, can start work once the list has been gone through.
      const waitUntil: Work["waitUntil"] = (task) => (work.isOver ? ctx.waitUntil(task) : work.tasks.push(task));
      const response = worker.fetch(request, env, { waitUntil });
      ctx.waitUntil(follow(response, work));
      return response;
    },

    async drain(answerWaitMs): Promise<void> {
      const endMs = Date.now() + answerWaitMs;
      do await scheduler.wait(POLL_MS);
      while (finishing > 0 || (answering > 0 && Date.now() < endMs));
    },
  };
}
