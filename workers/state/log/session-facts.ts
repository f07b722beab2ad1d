import { AGENTS } from "../../../shared/core/agents/index.ts";
import { headsOf, unpackTrace } from "../../../shared/platform/traces/chunk.ts";
import { timeOfId } from "../../../shared/protocol/ids.ts";
import type { Trace, TracedFacts } from "../../../shared/protocol/trace.ts";
import { chunksIn } from "./chunks.ts";
import { termsOfFilter } from "./filter.ts";

/** What a session had announced by some time. Without `atMs`, it had announced nothing. */
interface Announced {
  atMs?: number;
  facts?: TracedFacts | undefined;
}

/**
 * A session's store is asked for its facts only if a hook wants them, so a trace may lack what a new hook would have
 * been told. They are then in the trace of the event that announced them. The log's index must be up to date.
 */
export class SessionFactsReader {
  readonly #known = new Map<string, Announced & { askedAtMs: number }>();

  constructor(private readonly sql: SqlStorage) {}

  factsOf(trace: Omit<Trace, "hooks">): TracedFacts {
    const { facts = {}, sender, sessionId } = trace;
    if (facts.projectRoot !== undefined || sessionId === "") return facts;

    const atMs = timeOfId(trace.id);
    const session = `${sender} ${sessionId}`;
    let known = this.#known.get(session);
    if (!known || atMs > known.askedAtMs || atMs < (known.atMs ?? 0)) {
      known = { ...this.#lastAnnounced(trace, atMs), askedAtMs: atMs };
      this.#known.set(session, known);
    }
    return { ...facts, projectRoot: known.facts?.projectRoot, home: facts.home ?? known.facts?.home };
  }

  #lastAnnounced(trace: Omit<Trace, "hooks">, untilMs: number): Announced {
    const agent = AGENTS[trace.agent];
    return [...agent.events.values()]
      .filter((event) => agent.announcesSession?.(event))
      .map(({ row }) => this.#lastOf(row.name, trace, untilMs))
      .reduce((a, b) => ((b.atMs ?? 0) > (a.atMs ?? 0) ? b : a), {});
  }

  #lastOf(event: string, { sender, sessionId }: Omit<Trace, "hooks">, untilMs: number): Announced {
    const terms = termsOfFilter({ session: sessionId, event });
    for (const chunk of chunksIn(this.sql, { sinceMs: 0, untilMs, terms, withBodies: true })) {
      const bodies = chunk.bodies.split("\n");
      for (const [index, head] of [...headsOf(chunk).entries()].reverse()) {
        const atMs = timeOfId(head.id);
        if (head.event !== event || head.sessionId !== sessionId || head.sender !== sender || atMs > untilMs) continue;
        const { facts } = unpackTrace(head, bodies[index] ?? "{}");
        if (facts?.projectRoot !== undefined) return { atMs, facts };
      }
    }
    return {};
  }
}
