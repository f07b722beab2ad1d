import { Agent, request } from "node:http";
import { text } from "node:stream/consumers";
import { newId } from "../../../shared/protocol/ids.ts";
import { LINK_PATH } from "../../../shared/protocol/link-paths.ts";
import { pack } from "../../../shared/protocol/packed-body.ts";
import { RECORD_START } from "../../../shared/protocol/spool.ts";
import { upTo } from "../../support/deliveries.ts";
import { rawLink } from "../../support/link.ts";
import { payload } from "../../support/payloads.ts";
import { CONCURRENCY, delivering, SECRET, startRedis, WARM_UP_MS } from "../feeds.ts";
import { repeat } from "../load.ts";
import type { Contender, Scenario } from "../scenario.ts";

const BATCH = { maxEvents: 100, maxWaitMs: 50 };
/** Each has one session, and uploads one segment at a time. */
const DEVICES = 32;

export default {
  title: "Durable deliveries that come in batches of 100, beside BullMQ's addBulk on Redis with appendfsync always",

  async setup(bench) {
    const receiver = await bench.receiver();
    const redis = await startRedis(bench);
    const gateway = await bench.gateway();

    async function hookyard(batch: typeof BATCH | undefined, isTraced = false) {
      const tenant = await gateway.tenant();
      const handler = { ...receiver.handler, secret: SECRET };
      const { id } = await tenant.hook({ event: "PostToolUse", mode: "non-blocking", handler, batch });
      const { headers } = await rawLink(tenant);
      return uploads({ ...gateway, headers, hookId: id, isTraced });
    }
    async function bullmq(maxEvents: number) {
      const args = [redis.port, receiver.url, SECRET, 1, CONCURRENCY, maxEvents, BATCH.maxWaitMs];
      const { url, pids } = await bench.peer("bullmq.js", args.map(String));
      return uploads({ url, pids: [...pids, redis.pid], headers: {}, hookId: newId("hook"), isTraced: false });
    }

    const intakes = {
      "hookyard, out in batches": await hookyard(BATCH),
      "bullmq, out in batches": await bullmq(BATCH.maxEvents),
      "hookyard, out in batches, traced": await hookyard(BATCH, true),
      "hookyard, out singly": await hookyard(undefined),
      "bullmq, out singly": await bullmq(1),
    };
    const contenders: Record<string, Contender> = {};
    for (const [name, intake] of Object.entries(intakes)) {
      contenders[name] = delivering(receiver, BATCH.maxEvents, intake);
      await contenders[name].run(WARM_UP_MS / 4);
    }
    return contenders;
  },

  ratios: [
    { metric: "perSecond", of: "hookyard, out in batches", to: "bullmq, out in batches", atLeast: 2 },
    { metric: "perSecond", of: "hookyard, out in batches, traced", to: "bullmq, out in batches" },
    { metric: "perSecond", of: "hookyard, out singly", to: "bullmq, out singly", atLeast: 1 },
  ],
} satisfies Scenario;

interface Uploads {
  url: string;
  pids: number[];
  headers: Record<string, string>;
  hookId: string;
  /** A real device sends each event's trace as well. BullMQ has nothing of the kind. */
  isTraced: boolean;
}

function uploads({ url, pids, headers, hookId, isTraced }: Uploads): Contender {
  const bodies = upTo(DEVICES).map((n) => JSON.stringify(payload("PostToolUse", { session_id: `session-${n}` })));
  let segments = 0;

  function recordsOf(device: number) {
    const body = bodies[device] as string;
    const traceId = newId("trc");
    const event = { agent: "claude-code", event: "PostToolUse", sessionId: `session-${device}` };
    const payloadBytes = Buffer.byteLength(body);
    const head = { type: "deliveries", ...event, traceId, hookIds: [hookId], payloadBytes };
    const delivery = `${RECORD_START}${JSON.stringify(head)}\n${body}`;
    if (!isTraced) return delivery;

    const trace = {
      ...{ ...event, id: traceId, at: new Date().toISOString(), dialect: "claude-code", sender: "raw", target: "Bash" },
      ...{ verdict: "none", status: 200, durationMs: 1, configVersion: 2, payloadBytes, payload: body, notes: [] },
      ...{ rosterDigest: "", runs: [{ hookId, outcome: "queued", deliveryId: "spooled" }] },
    };
    return `${delivery}${RECORD_START}${JSON.stringify({ type: "trace", trace })}\n`;
  }

  async function upload(device: number, agent: Agent) {
    const packed = pack(Buffer.from(Array.from({ length: BATCH.maxEvents }, () => recordsOf(device)).join("")));
    const target = `${url}${LINK_PATH.spool}?run=device-${device}&segment=${segments++}&sentAtMs=${Date.now()}`;
    const options = { method: "POST", agent, headers: { ...headers, ...packed.headers } };
    const answer = await new Promise<string>((resolve, reject) => {
      request(target, options, (response) => resolve(text(response)))
        .on("error", reject)
        .end(packed.body);
    });
    if (answer !== '{"complete":true}') throw new Error(`Wrong answer:\n${answer}`);
  }

  return {
    pids,
    run(durationMs) {
      const agent = new Agent({ keepAlive: true });
      return repeat(durationMs, (device) => upload(device, agent), DEVICES).finally(() => agent.destroy());
    },
  };
}
