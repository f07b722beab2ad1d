import { payload } from "../../support/payloads.ts";
import { CONCURRENCY, delivering, SECRET, startRedis, WARM_UP_MS } from "../feeds.ts";
import { eventPost, httpLoad } from "../load.ts";
import type { Contender, Scenario } from "../scenario.ts";

const EVENTS = Array.from({ length: 32 }, (_, index) => payload("PostToolUse", { session_id: `session-${index}` }));

export default {
  title: "Durable deliveries, in and out one request an event, beside BullMQ on Redis with appendfsync always",

  async setup(bench) {
    const receiver = await bench.receiver();
    const redis = await startRedis(bench);
    const gateway = await bench.gateway();

    const contenders: Record<string, Contender> = {};
    for (const hooks of [1, 8]) {
      const tenant = await gateway.tenant();
      const hook = {
        event: "PostToolUse",
        mode: "non-blocking" as const,
        handler: { ...receiver.handler, secret: SECRET },
      };
      for (let index = 0; index < hooks; index++) await tenant.hook(hook);
      const peer = await bench.peer("bullmq.js", [redis.port, receiver.url, SECRET, hooks, CONCURRENCY].map(String));

      const load = { posts: EVENTS.map((event) => eventPost(tenant, event)), connections: 32 };
      contenders[`hookyard to ${hooks}`] = delivering(
        receiver,
        hooks,
        httpLoad({ ...load, url: gateway.url, pids: gateway.pids }),
      );
      contenders[`bullmq to ${hooks}`] = delivering(
        receiver,
        hooks,
        httpLoad({ ...load, url: peer.url, pids: [...peer.pids, redis.pid] }),
      );
    }

    // The same two HTTP exchanges with nothing stored, which no outbox can beat.
    const direct = await gateway.tenant();
    await direct.hook({ event: "PostToolUse", mode: "blocking", handler: { ...receiver.handler, secret: SECRET } });
    const posts = EVENTS.map((event) => eventPost(direct, event));
    contenders["unstored to 1"] = delivering(
      receiver,
      1,
      httpLoad({ url: gateway.url, pids: gateway.pids, posts, connections: 32 }),
    );

    for (const contender of Object.values(contenders)) await contender.run(WARM_UP_MS);
    return contenders;
  },

  ratios: [
    { metric: "perSecond", of: "hookyard to 1", to: "bullmq to 1" },
    { metric: "perSecond", of: "hookyard to 8", to: "bullmq to 8", atLeast: 1.5 },
    { metric: "perSecond", of: "hookyard to 1", to: "unstored to 1" },
    { metric: "perSecond", of: "unstored to 1", to: "bullmq to 1" },
  ],
} satisfies Scenario;
