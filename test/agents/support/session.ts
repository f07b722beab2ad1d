import { spawn } from "node:child_process";
import { EventEmitter, once } from "node:events";
import { createInterface } from "node:readline";
import { contentText, type ModelReply, type ModelRequest, startModel, textOf } from "../../support/model.ts";
import { CLAUDE, type Folder, type Machine } from "./machine.ts";

export interface SessionOptions {
  project?: Folder;
  args?: string[];
  /** A command that runs the client. */
  under?: string[];
  env?: Record<string, string | undefined>;
}

// biome-ignore lint/suspicious/noExplicitAny: tests reach into the client's output freely
export type Message = Record<string, any>;

export const tool = (name: string, input: object): ModelReply => ({ tools: [{ name, input }] });
export const bash = (command: string) => tool("Bash", { command });

const HEADLESS = ["-p", "--verbose", "--input-format=stream-json", "--output-format=stream-json"];

/** A model that gives the replies put into its queue, and otherwise ends the turn. */
export async function startQueuedModel() {
  const queue: ModelReply[] = [];
  /** Leaves out the client's side requests, such as for a title, which offer no tools. */
  const turns: ModelRequest[] = [];
  const model = await startModel((request) => {
    if (!request.body.tools?.length) return "Done.";
    turns.push(request);
    return queue.shift() ?? "Done.";
  });
  return Object.assign(model, { queue, turns });
}

export type Session = Awaited<ReturnType<typeof startSession>>;
export type Turn = Awaited<ReturnType<Session["say"]>>;

/** Starts the real client headless, to be driven one turn at a time. */
export async function startSession(machine: Machine, options: SessionOptions = {}) {
  const { project = machine.project, args = [], env, under = [] } = options;
  const model = await startQueuedModel();
  const [file = "", ...words] = [...under, CLAUDE, ...HEADLESS, "--include-hook-events", ...args];
  const child = spawn(file, words, {
    cwd: project.dir,
    env: { ...machine.clientEnv(model.url), ...env },
  });
  const kill = () => child.kill("SIGKILL");
  process.once("exit", kill);

  const messages: Message[] = [];
  const arrivals = new EventEmitter();
  let stderr = "";
  child.stderr.on("data", (text) => {
    stderr += text;
  });
  createInterface({ input: child.stdout }).on("line", (line) => {
    const message = JSON.parse(line);
    messages.push(message);
    arrivals.emit(message.type, message);
  });
  const closed = once(child, "close").finally(() => process.off("exit", kill));

  const send = (message: Message) => child.stdin.write(`${JSON.stringify(message)}\n`);
  const next = async (type: string): Promise<Message> => {
    const [message] = await Promise.race([once(arrivals, type), closed.then(() => [])]);
    if (!message) throw new Error(`The client ended before its next ${type}: ${stderr}`);
    return message;
  };

  return {
    model,
    messages,
    send,
    next,

    /** Submits a prompt, to which the model gives these replies, and reports what came of it. */
    async say(prompt: string, ...replies: ModelReply[]) {
      const [firstMessage, firstRequest] = [messages.length, model.turns.length];
      model.queue.splice(0, Infinity, ...replies);
      send({ type: "user", message: { role: "user", content: prompt } });
      const result = await next("result");

      const output = messages.slice(firstMessage);
      const requests = model.turns.slice(firstRequest);
      const blocks = output.flatMap(({ type, message }) => (type === "user" ? message.content : []));
      return {
        result,
        output,
        requests,
        /** Everything that the model read in this turn, the conversation so far included. */
        modelSaw: requests.map(textOf).join("\n"),
        /** What the client showed, without its echo of each hook's raw reply. */
        userSaw: JSON.stringify(output.filter(({ subtype }) => !subtype?.startsWith("hook_"))),
        toolResults: blocks.filter(({ type }) => type === "tool_result").map(({ content }) => contentText(content)),
      };
    },

    async close() {
      child.stdin.end();
      await closed;
      await model.close();
    },
  };
}

export const ranTool = ({ toolResults }: Turn) => toolResults[0] === "ran";

/** Whether a harmless command runs in this session. */
export const canRunTool = async (session: Session) => ranTool(await session.say("Go.", bash("echo ran")));

/** A whole session that tries a harmless command. */
export const tryTool = (machine: Machine) => runTurn(machine, [bash("echo ran")]);

/** A whole session of one turn. */
export async function runTurn(machine: Machine, replies: ModelReply[], options?: SessionOptions) {
  const session = await startSession(machine, options);
  try {
    return await session.say("Go on.", ...replies);
  } finally {
    await session.close();
  }
}
