import { type Conversation, Hookyard } from "../../client/sdk/agent/index.ts";
import type { Bench } from "./bench.ts";

const GATES = ["on_user_message", "pre_query", "pre_tool_call", "post_tool_call", "post_query"];
const NOTICE = "Checked.";
export const QUESTION = "Where is my order?";

type Turn = (chat: Conversation) => Promise<unknown>;

/** A tenant with a blocking http hook on each gate of a conversation. */
export async function fiveGates(bench: Bench) {
  const receiver = await bench.receiver({ ui_message: NOTICE });
  const gateway = await bench.gateway();
  const tenant = await gateway.tenant();
  for (const event of GATES) await tenant.hook({ event, mode: "blocking", handler: receiver.handler });
  const options = { url: gateway.url, key: tenant.adminKey, agentId: "bench" };

  /** Returns a function that sends the very requests of this turn again, to the gateway or to another address. */
  async function record(turn: Turn) {
    const sent = new Map<string, RequestInit>();
    const recording: typeof fetch = (url, init = {}) => {
      sent.set(String(url), { method: init.method, headers: init.headers, body: init.body });
      return fetch(url, init);
    };
    await checked(new Hookyard({ ...options, fetch: recording }), turn);

    return async (to?: string) => {
      for (const [url, init] of sent) {
        const answer = await (await fetch(to ?? url, init)).text();
        if (!answer.includes(NOTICE)) throw new Error(`Wrong answer: ${answer}`);
      }
    };
  }
  return { options, receiver, record };
}

/** Runs a turn in a new conversation, and throws unless it passed every gate. */
export async function checked(hookyard: Hookyard, turn: Turn) {
  let notices = 0;
  await turn(hookyard.conversation({ isNew: false, onUiMessage: () => notices++ }));
  if (notices !== GATES.length) throw new Error(`${notices} gates reached the receiver.`);
}
