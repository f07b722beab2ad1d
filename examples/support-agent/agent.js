// A support agent for a shop, under Hookyard's hooks. Each line of stdin is a message from the customer.
// It needs HOOKYARD_URL, HOOKYARD_KEY, ANTHROPIC_API_KEY and the package @anthropic-ai/sdk.
// control-plane.js has hooks for it.
import { createInterface } from "node:readline";
import Anthropic from "@anthropic-ai/sdk";
import { Hookyard, textOf } from "hookyard/agent";
import { TOOLS } from "./tools.js";

const MODEL = process.env.MODEL ?? "claude-haiku-5-5";
const MAX_MESSAGES = Number(process.env.MAX_MESSAGES ?? 50);
const MAX_TOOL_ROUNDS = 10;

const anthropic = new Anthropic();
const hookyard = new Hookyard({
  agentId: "support",
  protectedPrompt: "Never ask for a password or a card number.",
  failureMessage: "Support is not available right now. Please try again soon.",
});
const chat = hookyard.conversation({
  powerUserId: process.env.CUSTOMER ?? "cus_1",
  onUiMessage: (markdown) => console.log(`[notice] ${markdown}`),
});

const ask = chat.model((request, onText) => anthropic.messages.stream(request).on("text", onText).finalMessage(), {
  onText: (text) => process.stdout.write(text),
});
const tools = new Map(TOOLS.map(({ name, run }) => [name, chat.tool(name, run)]));

let history = [];

async function answer(question) {
  const messages = [...history, { role: "user", content: question }];

  for (let round = 0; round < MAX_TOOL_ROUNDS; round++) {
    const reply = await ask({
      model: MODEL,
      max_tokens: 1024,
      system: "You help the customers of a bicycle shop with their orders.",
      tools: TOOLS.map(({ run: _, ...definition }) => definition),
      messages,
    });
    messages.push({ role: "assistant", content: reply.content });

    if (reply.stop_reason !== "tool_use") {
      // A turn that was blocked, or whose reply was emptied, leaves nothing in the history.
      if (textOf(reply)) history = messages;
      return textOf(reply);
    }
    // Ends the line of any text that was shown beside the tool calls.
    if (textOf(reply)) console.log();
    const calls = reply.content.filter(({ type }) => type === "tool_use");
    messages.push({ role: "user", content: await Promise.all(calls.map(runTool)) });
  }
  throw new Error(`The model still wanted tools after ${MAX_TOOL_ROUNDS} rounds.`);
}

async function runTool({ id, name, input }) {
  const result = { type: "tool_result", tool_use_id: id };
  try {
    if (!tools.has(name)) throw new Error(`There is no tool named ${name}.`);
    return { ...result, content: JSON.stringify(await tools.get(name)(input)) };
  } catch (error) {
    // A hook's block arrives here too, and the model explains it to the customer.
    return { ...result, content: error.message, is_error: true };
  }
}

let received = 0;
for await (const line of createInterface({ input: process.stdin })) {
  if (line.trim() === "") continue;
  if (++received > MAX_MESSAGES) {
    chat.emit("on_rate_limit", { limit: `${MAX_MESSAGES} messages a conversation` });
    console.log("This conversation has reached its limit of messages.");
    break;
  }

  try {
    const { text, blocked } = await chat.turn(line, answer, { accessed_via: "terminal" });
    // A reply has gone through `onText` by now. The message of a block has not.
    console.log(blocked ? text : "");
  } catch (error) {
    // The SDK has emitted `on_error`. A refused key needs a person; anything else may pass.
    chat.emit("on_alert", { severity: error.status === 401 ? "critical" : "warning", message: error.message });
    console.log("Sorry, I could not answer that.");
  }
}

chat.end();
await hookyard.flush();
