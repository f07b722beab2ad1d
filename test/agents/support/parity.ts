import { expect } from "vitest";
import { CLAUDE_CODE_EVENTS } from "../../../shared/core/formats/claude-code/events.ts";
import { sharedGateway } from "../../support/gateway.ts";
import { textOf } from "../../support/model.ts";
import { startReceiver } from "../../support/receiver.ts";
import { deviceIn } from "../../support/supervised.ts";
import { Machine } from "./machine.ts";
import { type Message, type Session, startSession } from "./session.ts";
import { chooseJudge, command, group, install, type Judge } from "./setup.ts";

export interface Play {
  /** The hook's reply on each event. Every other event, bar the two worktree events, has a hook with no opinion. */
  answers: Record<string, (payload: Message) => unknown>;
  allow?: string[];
  args?: string[];
  prepare?(machine: Machine): void;
  /** Drives the session, and asserts the effects. It runs once for each route. */
  act(session: Session, machine: Machine, heard: (event: string) => Promise<unknown>): Promise<void>;
}

/**
 * Plays a session with the endpoint called directly, and through Hookyard with each judge. The model must read the same
 * in all three. They run at once, since a session mostly waits.
 */
export async function expectParity(play: Play) {
  const routes = [connectDirectly, connectThroughHookyard("device"), connectThroughHookyard("gateway")];
  const [direct, device, gateway] = await Promise.all(routes.map((connect) => perform(play, connect)));
  expect({ device, gateway }).toEqual({ device: direct, gateway: direct });
}

type Connect = (machine: Machine, events: string[], url: string) => Promise<void>;

async function connectDirectly(machine: Machine, events: string[], url: string) {
  const handlerFor = (event: string) =>
    CLAUDE_CODE_EVENTS.get(event)?.clientSkipsHttp
      ? command(`curl -fsS --data-binary @- ${url}`)
      : { type: "http", url };
  const hooks = Object.fromEntries(events.map((event) => [event, group(handlerFor(event))]));
  machine.write(".claude/settings.json", { ...JSON.parse(machine.read(".claude/settings.json")), hooks });
}

function connectThroughHookyard(judge: Judge): Connect {
  return async (machine, events, url) => {
    const tenant = await sharedGateway().tenant();
    await chooseJudge(tenant, judge);
    for (const event of events) await tenant.hook({ event, handler: { type: "http", url } });
    await install(machine, tenant);
    expect(await deviceIn(machine.dir).status()).toMatchObject({ judge });
  };
}

async function perform({ answers, allow = [], args = [], prepare, act }: Play, connect: Connect) {
  const endpoint = await startReceiver(({ json }) => answers[json.hook_event_name]?.(json));
  const machine = new Machine({ permissions: { allow, defaultMode: "default" } });
  prepare?.(machine);

  const events = [...CLAUDE_CODE_EVENTS.keys()].filter((event) => !event.startsWith("Worktree") || event in answers);
  await connect(machine, events, endpoint.url);

  const heard = (event: string) =>
    expect.poll(() => endpoint.requests.map(({ json }) => json.hook_event_name)).toContain(event);
  const session = await startSession(machine, { args });
  try {
    await act(session, machine, heard);
  } finally {
    await session.close();
  }
  await heard("SessionEnd");

  const withoutAccidents = (text: string) =>
    text
      .replaceAll(machine.dir.replace(/\W/g, "-"), "HOME")
      .replaceAll(machine.dir, "HOME")
      .replace(/http:\/\/127\.0\.0\.1:[\w/-]+/g, "URL")
      .replace(/\b[0-9a-f][0-9a-f-]{15,}\b|(?<=duration_ms: )\d+/g, "ID");
  return {
    modelRead: session.model.turns.map((request) => withoutAccidents(textOf(request))),
    results: session.messages.flatMap(({ type, result = "" }) => (type === "result" ? [withoutAccidents(result)] : [])),
  };
}
