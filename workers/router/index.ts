import type { AgentEvent } from "../../shared/core/agents/agent.ts";
import { blockForError } from "../../shared/core/agents/block-for-error.ts";
import { eventInUrl } from "../../shared/core/agents/index.ts";
import type { EventRow, Family } from "../../shared/core/formats/dialect.ts";
import { GatewayError } from "../../shared/protocol/errors.ts";

type RouterEnv = Record<`${Uppercase<Family>}_FAMILY` | "MANAGEMENT" | "CONSOLE", Fetcher>;

/** The only public Worker. Every event passes through, so it looks at nothing but the URL. It holds no secret. */
export default {
  async fetch(request, env): Promise<Response> {
    let event: AgentEvent | undefined;
    try {
      event = eventInUrl(request.url);
      return await (event ? familyOf(event.row, env).fetch(request) : toOthers(request, env));
    } catch (error) {
      return responseToFailure(GatewayError.from(error), event);
    }
  },
} satisfies ExportedHandler<RouterEnv>;

function familyOf({ family }: EventRow, env: RouterEnv): Fetcher {
  return env[`${family.toUpperCase() as Uppercase<Family>}_FAMILY`];
}

async function toOthers(request: Request, env: RouterEnv): Promise<Response> {
  const { pathname } = new URL(request.url);
  if (pathname === "/") return new Response(null, { status: 302, headers: { location: "/console/" } });
  return (/^\/console(\/|$)/.test(pathname) ? env.CONSOLE : env.MANAGEMENT).fetch(request);
}

/** A family Worker can die, as when it runs out of memory. An error status would then open a gate. */
function responseToFailure(error: GatewayError, event: AgentEvent | undefined): Response {
  if (event?.row.failureBlocks !== "gate") return error.toResponse();
  return new Response(blockForError(event, error).body, { headers: { "content-type": "application/json" } });
}
