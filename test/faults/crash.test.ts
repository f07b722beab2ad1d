import { setTimeout as sleep } from "node:timers/promises";
import { expect, it, onTestFinished } from "vitest";
import { eventsIn, feed, notify, SENDING, upTo } from "../support/deliveries.ts";
import { startServe } from "../support/gateway.ts";
import { reply } from "../support/receiver.ts";
import { until } from "../support/wait.ts";

it.each(SENDING)(
  "%s, loses no accepted event over three kills under load, and resumes with no new request",
  async (_, fields) => {
    const gateway = await startServe();
    onTestFinished(gateway.stop);
    const tenant = await gateway.tenant();
    const audit = await feed(tenant, "", fields);
    const accepted = new Set<number>();
    let next = 0;

    const undelivered = () => {
      const arrived = new Set(audit.numbers());
      return [...accepted].filter((n) => !arrived.has(n));
    };
    const sendUntilKilled = async (session: number) => {
      for (;;) {
        const n = next++;
        const answer = await notify(tenant, n, `session-${session}`).catch(() => undefined);
        if (!answer) return;
        if (answer.status === 200) accepted.add(n);
      }
    };

    for (const kill of [1, 2, 3]) {
      audit.answer(reply.after(300));
      const senders = Promise.all(upTo(16).map(sendUntilKilled));
      await until(() => accepted.size >= kill * 400, "enough events");
      // However slow the senders are, each kill must find a backlog and attempts in flight.
      audit.answer(reply.hang());
      await until(() => undelivered().length >= 100, "a backlog");
      await gateway.kill();
      await senders;
      await sleep(50);
      expect(undelivered().length).toBeGreaterThan(0);

      audit.answer("");
      await gateway.restart();
    }

    await expect.poll(undelivered).toEqual([]);
    const events = audit.requests.flatMap(eventsIn);
    const firsts = [...new Map(events.map(({ payload }) => [payload.n, payload])).values()];
    for (const session of upTo(16)) {
      const own = firsts.filter(({ session_id }) => session_id === `session-${session}`).map(({ n }) => n);
      expect(own).toEqual(own.toSorted((a, b) => a - b));
    }
    expect(new Set(events.map(({ id }) => id)).size).toBe(firsts.length);
  },
  400_000,
);
