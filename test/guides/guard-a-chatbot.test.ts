import { readFileSync } from "node:fs";
import { beforeAll, expect, it } from "vitest";
import { writeDeclarations } from "../../scripts/declarations.ts";
import { sharedGateway } from "../support/gateway.ts";
import { followGuide } from "../support/guides.ts";
import { startModel, textOf } from "../support/model.ts";
import { agentSamples, CHATBOT_GUIDE, CLAUDE_SAMPLE, sampleProject } from "../support/samples.ts";
import { scratchDir } from "../support/scratch.ts";

const { [CLAUDE_SAMPLE]: _, ...samples } = agentSamples();
const OTHER_CARD = "5555 5555 5555 4444";

/** Each framework's default provider, with a model that repeats the question and adds a card of its own. */
const SCRIPTED_PROVIDERS = `
  import { setDefaultModelProvider, setTracingDisabled } from "@openai/agents";
  import { aiSdkModel, openAiModel } from ${JSON.stringify(new URL("../support/frameworks.ts", import.meta.url))};
  const answer = ({ talk }) => ({ text: talk[0].replace("user: ", "") + " Or ${OTHER_CARD}?" });
  globalThis.AI_SDK_DEFAULT_PROVIDER = { languageModel: () => aiSdkModel(answer) };
  setDefaultModelProvider({ getModel: () => openAiModel(answer) });
  setTracingDisabled(true);`;

let env: object;

beforeAll(async () => {
  const tenant = await sharedGateway().tenant();
  const printed = await followGuide(CHATBOT_GUIDE, { home: scratchDir(), env: tenant.env });
  const model = await startModel((request) => `${textOf(request)} Or ${OTHER_CARD}?`);
  env = {
    ...tenant.env,
    HOOKYARD_KEY: /hy_\S+/.exec(printed)[0],
    ANTHROPIC_BASE_URL: model.url,
    ANTHROPIC_API_KEY: "scripted",
  };
});

it("compiles every sample of the agent pages under strict TypeScript, and keeps each framework's own types", async () => {
  writeDeclarations();
  const types = readFileSync(new URL("../fixtures/framework-types.ts", import.meta.url), "utf8");
  expect(Object.keys(samples)).toEqual(expect.arrayContaining(["ai-sdk.ts", "openai-agents.ts", "own-loop.ts"]));
  expect(await sampleProject({ ...samples, "types.ts": types }).compile()).toEqual({ code: 0, output: "" });
});

it("masks both cards in each sample", async () => {
  const files = ["providers.ts", "ai-sdk.ts", "openai-agents.ts", "own-loop.ts"];
  const all = `for (const file of ${JSON.stringify(files)}) await import("./" + file);`;
  const { output } = await sampleProject({ ...samples, "providers.ts": SCRIPTED_PROVIDERS, "all.ts": all }).run(
    "all.ts",
    env,
  );
  expect(output.replaceAll("\n", "")).toBe("Refund my card [redacted]. Or [redacted]?".repeat(3));
});
