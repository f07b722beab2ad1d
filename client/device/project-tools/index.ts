import * as z from "zod";
import { PROJECT_TOOLS, TRANSCRIPT_TOOL, TranscriptInputSchema } from "../../../shared/protocol/project-tools.ts";
import type { LocalSession } from "../../agents/agent.ts";
import { glob, grep, read } from "./files.ts";
import { Project } from "./project.ts";

/** What a session on this machine said about itself. Nothing in it comes from an event. */
export interface ProjectPlace {
  root: string;
  readTranscript?: LocalSession["readTranscript"] | undefined;
}

/** Runs one read-only tool for a prompt or agent hook. What it throws is shown to the model. */
export async function runProjectTool(
  name: string,
  input: unknown,
  place: ProjectPlace,
  signal: AbortSignal,
): Promise<string> {
  if (name === TRANSCRIPT_TOOL) {
    if (!place.readTranscript) throw new Error("No session on this device has said where its transcript is.");
    return place.readTranscript(parse(TranscriptInputSchema, input));
  }

  const project = await Project.open(place.root, signal);
  switch (name) {
    case "Read":
      return read(project, parse(PROJECT_TOOLS.Read, input));
    case "Grep":
      return grep(project, parse(PROJECT_TOOLS.Grep, input));
    case "Glob":
      return glob(project, parse(PROJECT_TOOLS.Glob, input));
    default:
      throw new Error(`There is no tool ${JSON.stringify(name)}. Use Read, Grep or Glob.`);
  }
}

function parse<Input>(schema: z.ZodType<Input>, input: unknown): Input {
  const result = schema.safeParse(input);
  if (!result.success) throw new Error(z.prettifyError(result.error));
  return result.data;
}
