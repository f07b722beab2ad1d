import { Hono } from "hono";
import type { AgentEvent } from "../../shared/core/agents/agent.ts";
import { blockForError } from "../../shared/core/agents/block-for-error.ts";
import { agentEvent, eventInUrl } from "../../shared/core/agents/index.ts";
import type { Family } from "../../shared/core/formats/format.ts";
import { GatewayError } from "../../shared/protocol/errors.ts";
import { HEADER } from "../../shared/protocol/headers.ts";
import { LINK_PATH } from "../../shared/protocol/link-paths.ts";

type RouterEnv = Record<`${Uppercase<Family>}_FAMILY` | "MANAGEMENT" | "CONSOLE", Fetcher>;

/** The only public Worker. Every event passes through, so it looks at nothing but the URL. It holds no secret. */
const app = new Hono<{ Bindings: RouterEnv }>({ strict: false });

app.all("/v1/events/:agent/:event", (c) => {
  const event = eventInUrl(c.req.url);
  return event ? toFamily(event, c.req.raw, c.env) : c.notFound();
});
app.get(LINK_PATH.ping, (c) => c.body(null, 204, { [HEADER.pong]: "1", "cache-control": "no-store" }));
app.on("POST", [`${LINK_PATH.run}/:agent/:event`, `${LINK_PATH.headers}/:agent/:event`], (c) => {
  const { agent = "", event = "" } = c.req.param() as Record<string, string>;
  return familyOf(agentEvent(agent, event), c.env).fetch(c.req.raw);
});
app.on("POST", [LINK_PATH.spool, LINK_PATH.gaps, LINK_PATH.messages], (c) => c.env.OPERATIONS_FAMILY.fetch(c.req.raw));
app.all("/console/*", (c) => c.env.CONSOLE.fetch(c.req.raw));
app.all("/", (c) => c.redirect("/console/"));

// A catch-all route would match events too, and Hono is quickest when one handler matches.
app.notFound((c) => c.env.MANAGEMENT.fetch(c.req.raw));
app.onError((error) => GatewayError.from(error).toResponse());

export default { fetch: app.fetch } satisfies ExportedHandler<RouterEnv>;

function familyOf({ row }: AgentEvent, env: RouterEnv): Fetcher {
  return env[`${row.family.toUpperCase() as Uppercase<Family>}_FAMILY`];
}

/** A family Worker can die, as when it runs out of memory. An error status would then open a gate. */
async function toFamily(event: AgentEvent, request: Request, env: RouterEnv): Promise<Response> {
  try {
    return await familyOf(event, env).fetch(request);
  } catch (error) {
    if (event.row.failureBlocks !== "gate") throw error;
    const { body } = blockForError(event, GatewayError.from(error));
    return new Response(body, { headers: { "content-type": "application/json" } });
  }
}
