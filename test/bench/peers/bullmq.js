// Durable webhook delivery as a Node team would build it: node:http in front, BullMQ on Redis behind.
import { createHmac } from "node:crypto";
import { Agent, createServer, request } from "node:http";
import { inflateRawSync } from "node:zlib";
import { Queue, Worker } from "bullmq";

const [redisPort, receiverUrl, secret, ...numbers] = process.argv.slice(2);
const [hooks, concurrency, maxEvents = 1, maxWaitMs] = numbers.map(Number);

const connection = { host: "127.0.0.1", port: Number(redisPort) };
const name = `deliveries-${hooks}-${maxEvents}`;
const queue = new Queue(name, { connection });
const agent = new Agent({ keepAlive: true, maxSockets: hooks * concurrency });
const key = Buffer.from(secret.replace("whsec_", ""), "base64");
// Finished jobs are kept for a while, as Hookyard keeps its finished deliveries.
const opts = { attempts: 10, backoff: { type: "exponential", delay: 5000 }, removeOnComplete: 1000 };

function post(id, body, events = 1) {
  const timestamp = Math.floor(Date.now() / 1000);
  const signature = createHmac("sha256", key).update(`${id}.${timestamp}.${body}`).digest("base64");
  const headers = {
    "content-type": "application/json",
    "hookyard-batch-events": events,
    "webhook-id": id,
    "webhook-timestamp": timestamp,
    "webhook-signature": `v1,${signature}`,
  };

  return new Promise((resolve, reject) => {
    const onResponse = (response) => {
      if (response.statusCode !== 200) reject(new Error(`The receiver answered ${response.statusCode}.`));
      response.resume().on("end", resolve);
    };
    request(receiverUrl, { method: "POST", agent, headers }, onResponse).on("error", reject).end(body);
  });
}

let group;

/** The jobs of a group stay active until its one request has been answered. */
function postInGroup(job) {
  if (!group) {
    const jobs = [];
    let send;
    const sent = new Promise((resolve) => {
      const timer = setTimeout(() => send(), maxWaitMs);
      send = () => {
        clearTimeout(timer);
        group = undefined;
        const records = jobs.map(({ id, data }) => `{"id":"${id}","about":${data.head},"payload":${data.body}}`);
        resolve(post(jobs[0].id, `[${records.join()}]`, jobs.length));
      };
    });
    group = { jobs, send, sent };
  }
  const { jobs, send, sent } = group;
  if (jobs.push(job) === maxEvents) send();
  return sent;
}

const deliver = maxEvents > 1 ? postInGroup : ({ id, data }) => post(id, data.body);
// A worker slows down as its active jobs grow, so one group at a time is its best. With 24 groups it has half the rate.
const activeJobs = maxEvents > 1 ? maxEvents : hooks * concurrency;
await new Worker(name, deliver, { connection, concurrency: activeJobs }).waitUntilReady();

/** A segment of a device's spool: deflated records, each a line about the event and then its payload. */
function jobsIn(segment) {
  const records = inflateRawSync(segment).toString().split("\x1e").slice(1);
  return records.map((record) => {
    const [head, body] = record.split("\n");
    return { name: "event", data: { head, body }, opts };
  });
}

const server = createServer((incoming, response) => {
  const chunks = [];
  incoming.on("data", (chunk) => chunks.push(chunk));
  incoming.on("end", async () => {
    const bytes = Buffer.concat(chunks);
    if (incoming.url.includes("/spool"))
      return queue.addBulk(jobsIn(bytes)).then(() => response.end('{"complete":true}'));
    const body = bytes.toString();
    if (hooks === 1) await queue.add("event", { body }, opts);
    else
      await queue.addBulk(Array.from({ length: hooks }, (_, hook) => ({ name: "event", data: { hook, body }, opts })));
    response.end();
  });
});
server.listen(0, "127.0.0.1", () => console.log(`http://127.0.0.1:${server.address().port}`));
