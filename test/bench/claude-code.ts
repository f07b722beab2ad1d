import { setTimeout as sleep } from "node:timers/promises";
import { Machine } from "../agents/support/machine.ts";
import { bash, type Session, startSession } from "../agents/support/session.ts";
import type { Contender } from "./scenario.ts";

const MIN_PAIRS = 10;

interface TurnOptions {
  /** What the user must be shown in each turn, so that a hook that did not run cannot pass for a quick one. */
  expected?: string[];
  /** The time between turns, which is not counted. */
  restMs?: number;
}

/** The time that this machine's hooks add to a turn with one Bash call, over a client with no hooks. */
export function addedToTurn(machine: Machine, { expected = [], restMs = 50 }: TurnOptions = {}): Contender {
  const plain = new Machine();
  const timeTurn = async (session: Session, texts: string[]) => {
    const startMs = performance.now();
    const { toolResults, userSaw } = await session.say("Go.", bash("echo ran"));
    const tookMs = performance.now() - startMs;
    if (toolResults[0] !== "ran" || !texts.every((text) => userSaw.includes(text)))
      throw new Error(`The turn went wrong: ${userSaw}`);

    await sleep(restMs);
    return tookMs;
  };

  return {
    async run(durationMs) {
      // New sessions for each round, since turns slow down as a conversation grows.
      const [hooked, bare] = await Promise.all([startSession(machine), startSession(plain)]);
      const pair = async () => (await timeTurn(hooked, expected)) - (await timeTurn(bare, []));
      try {
        await pair();
        return await differences(durationMs, pair);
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
    run: (durationMs) => differences(durationMs, async () => (await timeStart(machine)) - (await timeStart(plain))),
  };
}

async function differences(durationMs: number, pair: () => Promise<number>) {
  const latenciesMs: number[] = [];
  const startMs = performance.now();
  while (latenciesMs.length < MIN_PAIRS || performance.now() - startMs < durationMs) latenciesMs.push(await pair());
  return { events: latenciesMs.length, elapsedMs: performance.now() - startMs, latenciesMs };
}
