import { setTimeout as sleep } from "node:timers/promises";
import { Machine } from "../agents/support/machine.ts";
import { bash, type Session, startSession } from "../agents/support/session.ts";
import type { Contender } from "./scenario.ts";

const MIN_PAIRS = 10;
const CALLS_A_TURN = 5;

interface CallOptions {
  /** What the user must be shown for each call, so that a hook that did not run cannot pass for a quick one. */
  expected?: string[];
  /** The time that the model takes, which is not counted. */
  restMs?: number;
}

/** The time that this machine's hooks add between the model's call of Bash and its next request. */
export function addedToToolCall(machine: Machine, { expected = [], restMs = 20 }: CallOptions = {}): Contender {
  return addedInSession(machine, async (session, isHooked) => {
    const timesMs: number[] = [];
    const converse = session.model.script;
    let repliedAtMs: number | undefined;
    session.model.script = async (request, index) => {
      if (!request.body.tools?.length) return converse(request, index);
      if (repliedAtMs !== undefined) timesMs.push(performance.now() - repliedAtMs);
      await sleep(restMs);
      repliedAtMs = performance.now();
      return converse(request, index);
    };

    const { toolResults, userSaw } = await session.say(
      "Go.",
      ...Array.from({ length: CALLS_A_TURN }, () => bash("echo ran")),
    );
    session.model.script = converse;
    const hooksRan = !isHooked || expected.every((text) => userSaw.split(text).length > CALLS_A_TURN);
    if (toolResults.join("") !== "ran".repeat(CALLS_A_TURN) || !hooksRan)
      throw new Error(`The turn went wrong: ${userSaw}`);
    return timesMs;
  });
}

/** The time that this machine's hooks add to a turn in which the model only answers. */
export function addedToPrompt(machine: Machine): Contender {
  return addedInSession(machine, async (session) => {
    const startMs = performance.now();
    await session.say("Go.");
    return [performance.now() - startMs];
  });
}

/** Takes turns between a session on this machine and one with no hooks. */
function addedInSession(
  machine: Machine,
  timeTurn: (session: Session, isHooked: boolean) => Promise<number[]>,
): Contender {
  const plain = new Machine();
  return {
    async run(durationMs) {
      // New sessions for each round, since turns slow down as a conversation grows.
      const [hooked, bare] = await Promise.all([startSession(machine), startSession(plain)]);
      const pairs = async () => {
        const [withHooks, without] = [await timeTurn(hooked, true), await timeTurn(bare, false)];
        return withHooks.map((timeMs, index) => timeMs - Number(without[index]));
      };
      try {
        await pairs();
        return await differences(durationMs, pairs);
      } finally {
        await Promise.all([hooked.close(), bare.close()]);
      }
    },
  };
}

/** The time that this machine's hooks add between launching the client and its first answer. */
export function addedToStart(machine: Machine): Contender {
  const plain = new Machine();
  const timeStart = async (on: Machine) => {
    const startMs = performance.now();
    const session = await startSession(on);
    const { output } = await session.say("Go.");
    const tookMs = performance.now() - startMs;

    await session.close();
    if (JSON.stringify(output).includes("Hookyard")) throw new Error("A forwarder reported trouble.");
    return tookMs;
  };
  return {
    run: (durationMs) => differences(durationMs, async () => [(await timeStart(machine)) - (await timeStart(plain))]),
  };
}

async function differences(durationMs: number, pairs: () => Promise<number[]>) {
  const latenciesMs: number[] = [];
  const startMs = performance.now();
  while (latenciesMs.length < MIN_PAIRS || performance.now() - startMs < durationMs)
    latenciesMs.push(...(await pairs()));
  return { events: latenciesMs.length, elapsedMs: performance.now() - startMs, latenciesMs };
}
