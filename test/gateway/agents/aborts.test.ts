import { beforeAll, describe, expect, it, vi } from "vitest";
import { guard as guardAiSdk } from "../../../client/sdk/ai-sdk/index.ts";
import { guard as guardOpenAi } from "../../../client/sdk/openai-agents/index.ts";
import { agentOf } from "../../support/agent.ts";
import { tenantWith } from "../../support/conversation.ts";
import { aiSdkAgent, openAiAgent, untracedRunner } from "../../support/frameworks.ts";

const GATES = ["on_user_message", "pre_query", "pre_tool_call", "post_tool_call", "post_query"];

const RUNS = {
  "AI SDK": (chat, script, abortSignal) => guardAiSdk(chat, aiSdkAgent(script)).generate({ prompt: "Hi", abortSignal }),
  "OpenAI Agents": (chat, script, signal) =>
    guardOpenAi(chat, openAiAgent(script), untracedRunner()).run("Hi", { signal }),
};

/** What happens in each session when one of its hooks is called. */
const sessions = new Map();
let tenant: unknown;

beforeAll(async () => {
  const answer = ({ json }) => sessions.get(json.session_id)(json.event);
  ({ tenant } = await tenantWith(...GATES.map((event) => [event, answer, { timeoutMs: 60_000 }])));
});

describe.concurrent.each(Object.keys(RUNS))("an aborted run of the %s", (name) => {
  function start(onHook) {
    const sent = [];
    const send = (url, init) => {
      sent.push({ event: url.split("/").at(-1), answer: fetch(url, init) });
      return sent.at(-1).answer;
    };
    const hookyard = agentOf(tenant, { fetch: send, onFailure: "continue" });
    const chat = hookyard.conversation({ isNew: false });
    sessions.set(chat.sessionId, onHook);
    return { hookyard, chat, sent, stop: new AbortController() };
  }

  it.each(GATES)("ends while %s has yet to answer, and goes no further when it does", async (gate) => {
    let answer = () => {};
    const { chat, sent, stop } = start((event) => {
      if (event !== gate || stop.signal.aborted) return undefined;
      stop.abort();
      return new Promise((resolve) => (answer = () => resolve(undefined)));
    });
    const model = ({ talk }) => (talk.length === 1 ? { call: {} } : { text: "Done" });
    const find = vi.fn(() => "Found");

    await expect(RUNS[name](chat, { model, find }, stop.signal)).rejects.toThrow(/abort/i);
    answer();
    await sent.at(-1).answer;
    await chat.userMessage("Again");

    expect(sent.map(({ event }) => event)).toEqual([...GATES.slice(0, GATES.indexOf(gate) + 1), "on_user_message"]);
    expect(find).toHaveBeenCalledTimes(gate.startsWith("post_") ? 1 : 0);
  });

  it("is no error of the model's", async () => {
    const { hookyard, chat, sent, stop } = start(() => undefined);
    const model = () => {
      stop.abort();
      throw stop.signal.reason;
    };
    await expect(RUNS[name](chat, { model }, stop.signal)).rejects.toThrow(/abort/i);
    await hookyard.flush();
    expect(sent.map(({ event }) => event)).toEqual(["on_user_message", "pre_query"]);
  });
});
