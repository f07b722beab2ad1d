import { type Conversation, Hookyard, textOf } from "../../../client/sdk/agent/index.ts";
import { checked, fiveGates, QUESTION } from "../five-gates.ts";
import { repeat } from "../load.ts";
import type { Contender, Scenario } from "../scenario.ts";

export default {
  title: "A turn with five gates: through the SDK, as bare requests to the gateway, and straight to the receiver",

  async setup(bench) {
    const { options, receiver, record } = await fiveGates(bench);
    const replay = await record(turn);
    const hookyard = new Hookyard(options);
    const contender = (work: () => unknown): Contender => ({ pids: [process.pid], run: (ms) => repeat(ms, work) });
    return {
      sdk: contender(() => checked(hookyard, turn)),
      "bare requests": contender(() => replay()),
      "direct calls": contender(() => replay(receiver.url)),
    };
  },

  ratios: [
    // 0.3 ms for each of the five calls.
    { metric: "p50Ms", of: "sdk", to: "bare requests", difference: true, atMost: 1.5 },
    { metric: "p50Ms", of: "sdk", to: "direct calls" },
  ],
} satisfies Scenario;

async function turn(chat: Conversation) {
  const findOrder = chat.tool("find_order", () => ({ status: "shipped" }));
  const ask = chat.model(async () => {
    await findOrder({ id: "A-100" });
    return { content: [{ type: "text", text: "It has shipped." }] };
  });

  const request = {
    model: "scripted",
    system: "You help with orders.",
    messages: [{ role: "user", content: QUESTION }],
  };
  await chat.turn(QUESTION, async () => textOf(await ask(request)));
}
