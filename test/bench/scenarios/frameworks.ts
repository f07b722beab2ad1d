import { Hookyard } from "../../../client/sdk/agent/index.ts";
import { guard as guardAiSdk } from "../../../client/sdk/ai-sdk/index.ts";
import { guard as guardOpenAi } from "../../../client/sdk/openai-agents/index.ts";
import { aiSdkAgent, openAiAgent, type Script, untracedRunner } from "../../support/frameworks.ts";
import { checked, fiveGates, QUESTION } from "../five-gates.ts";
import { repeat } from "../load.ts";
import type { Contender, Scenario } from "../scenario.ts";

const REPLY = "It has shipped.";
const script: Script = {
  model: ({ talk }) => (talk.length === 1 ? { call: { id: "A-100" } } : { text: REPLY }),
  find: () => ({ status: "shipped" }),
};

const [aiSdk, openAi, runner] = [aiSdkAgent(script), openAiAgent(script), untracedRunner()];
const lastOf = async (stream) => {
  let last: unknown;
  for await (last of stream);
  return last;
};

/** One turn with a tool call, guarded if there is a conversation. It returns the reply. */
const TURNS = {
  "AI SDK": async (chat) => (await (chat ? guardAiSdk(chat, aiSdk) : aiSdk).generate({ prompt: QUESTION })).text,
  "AI SDK stream": async (chat) => {
    const result = await (chat ? guardAiSdk(chat, aiSdk) : aiSdk).stream({ prompt: QUESTION });
    await lastOf(result.textStream);
    return result.text;
  },
  OpenAI: async (chat) => (await runOpenAi(chat, {})).finalOutput,
  "OpenAI stream": async (chat) => {
    const result = await runOpenAi(chat, { stream: true });
    await lastOf(result);
    return result.finalOutput;
  },
};

function runOpenAi(chat, options) {
  return chat ? guardOpenAi(chat, openAi, runner).run(QUESTION, options) : runner.run(openAi, QUESTION, options);
}

export default {
  title: "A framework's turn under five gates, and the same turn unguarded, followed by the same five requests",

  async setup(bench) {
    const { options, record } = await fiveGates(bench);
    const hookyard = new Hookyard(options);
    const contender = (work: () => unknown): Contender => ({ pids: [process.pid], run: (ms) => repeat(ms, work) });

    const contenders: Record<string, Contender> = {};
    for (const [name, run] of Object.entries(TURNS)) {
      const turn = async (chat?) => {
        if ((await run(chat)) !== REPLY) throw new Error(`${name} gave the wrong reply.`);
      };
      const replay = await record(turn);
      contenders[name] = contender(() => checked(hookyard, turn));
      contenders[`${name}, bare`] = contender(() => turn().then(() => replay()));
    }
    return contenders;
  },

  // 0.3 ms for each of the five gates.
  ratios: Object.keys(TURNS).map((of) => ({ metric: "p50Ms", of, to: `${of}, bare`, difference: true, atMost: 1.5 })),
} satisfies Scenario;
