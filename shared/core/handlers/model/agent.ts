import type Anthropic from "@anthropic-ai/sdk";
import * as z from "zod";
import { PROJECT_TOOLS } from "../../../protocol/project-tools.ts";
import { callProjectTool } from "../device/call.ts";
import type { HandlerKind } from "../handler.ts";
import { HandlerError } from "../handler-error.ts";
import { MAX_QUESTION_CHARS, MODEL_ROLE, type ModelCall, runModelHook, textOf } from "./model-call.ts";
import { RULING_FORMAT, type Ruling, RulingSchema, readRuling } from "./ruling.ts";

/** @limit Model hooks: An agent hook's turns */
const MAX_TURNS = 50;

const VERDICT_TOOL: Anthropic.Tool = {
  name: "StructuredOutput",
  description: "Gives your verdict and ends the check.",
  input_schema: RULING_FORMAT,
};

const FINISH = `Give your verdict by calling ${VERDICT_TOOL.name}.`;
const WITH_PROJECT = "You can read the agent's project with Read, Grep and Glob. Look at what you need, in few steps.";
const WITHOUT_PROJECT = "You have only the event: no file can be read. Do not assume what a file holds.";

export const agent: HandlerKind<"agent"> = {
  places: ["gateway"],
  run: (call, context) =>
    runModelHook(call, context, async (model) => {
      const { ok, reason } = await investigate(model);
      return { kind: "ruling", ok, reason: reason ?? undefined, continueOnBlock: true };
    }),
};

async function investigate(model: ModelCall): Promise<Ruling> {
  const hasProject = await model.context.devices.offersProjectTools();
  if (!hasProject) {
    model.note("The model had only the event, since the sender has no device that runs with --project-tools.");
  }
  const system = `${MODEL_ROLE}\n\n${hasProject ? WITH_PROJECT : WITHOUT_PROJECT} ${FINISH}`;
  const tools = hasProject ? [...projectTools(), VERDICT_TOOL] : [VERDICT_TOOL];
  const messages = [await model.opening()];
  let readChars = 0;
  let reminded = false;

  for (let turn = 1; turn <= MAX_TURNS; turn++) {
    const message = await model.ask({ system, tools, messages, cache_control: { type: "ephemeral" } });
    // The API may send a blank text block, but takes none back.
    const content = message.content.filter((block) => block.type !== "text" || block.text.trim() !== "");
    const uses = content.filter((block) => block.type === "tool_use");

    const ruling = uses.length > 0 ? verdictAmong(uses) : readRuling(textOf(message));
    if (ruling) return ruling;
    if (uses.length === 0 && (reminded || content.length === 0)) return model.rulingIn(message);
    reminded ||= uses.length === 0;

    const results: Anthropic.ContentBlockParam[] = [];
    for (const use of uses) {
      const result = await useTool(use, model, hasProject);
      readChars += result.content.length;
      if (readChars > MAX_QUESTION_CHARS) {
        throw new HandlerError("model_error", `The model read over ${MAX_QUESTION_CHARS} characters with no verdict.`);
      }
      results.push({ type: "tool_result", tool_use_id: use.id, ...result, content: wellFormed(result.content) });
    }
    if (uses.length === 0 || turn === MAX_TURNS - 1) results.push({ type: "text", text: FINISH });
    messages.push({ role: "assistant", content }, { role: "user", content: results });
  }
  throw new HandlerError("model_error", `The model gave no verdict in ${MAX_TURNS} turns.`);
}

/** A line that was cut may end in half a character, and the API refuses a request that has one. */
function wellFormed(text: string): string {
  return text.replace(/\p{Surrogate}/gu, "\uFFFD");
}

function projectTools(): Anthropic.Tool[] {
  return Object.entries(PROJECT_TOOLS).map(([name, schema]) => {
    const { description, properties, required } = z.toJSONSchema(schema);
    return { name, description, input_schema: { type: "object", properties, required } };
  });
}

function verdictAmong(uses: Anthropic.ToolUseBlock[]): Ruling | undefined {
  return RulingSchema.safeParse(uses.find(({ name }) => name === VERDICT_TOOL.name)?.input).data;
}

/** A tool's trouble goes to the model, which may find another way. */
async function useTool(
  { name, input }: Anthropic.ToolUseBlock,
  model: ModelCall,
  hasProject: boolean,
): Promise<{ content: string; is_error?: true }> {
  if (name === VERDICT_TOOL.name) return { content: '"ok" must be true or false, and "reason" text.', is_error: true };
  if (!hasProject || !Object.hasOwn(PROJECT_TOOLS, name)) return { content: "There is no such tool.", is_error: true };

  const result = await callProjectTool(model.call, model.context, name, input);
  if (result.kind !== "failed") return { content: result.kind === "body" ? result.text : "" };
  if (result.cause === "tool_error") return { content: result.message, is_error: true };

  model.note(`The model had only the event, since the project could not be read. ${result.message}`);
  return { content: `${result.message} ${WITHOUT_PROJECT}`, is_error: true };
}
