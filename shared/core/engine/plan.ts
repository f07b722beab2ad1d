import { createHash } from "node:crypto";
import type { JsonDocument } from "../../protocol/document.ts";
import { needsVerdict } from "../../protocol/feed.ts";
import type { Hook } from "../../protocol/hook.ts";
import { type Skip, skipped } from "../../protocol/outcome.ts";
import type { SessionFacts } from "../../protocol/session.ts";
import type { Roster } from "../../protocol/trace.ts";
import { Lru } from "../../util/lru.ts";
import { masksUserText } from "../formats/effects.ts";
import type { EventRow, Filter, HookFormat, Match } from "../formats/format.ts";
import { compileProjectGlob } from "../match/project.ts";

/** A hook with its patterns compiled. `off` is why it is skipped whatever an event holds. */
export interface CompiledHook extends Filter {
  hook: Hook;
  off?: Skip | undefined;
  screen?: Screen;
}

/** A handler's own quick test of whether an event concerns it. An event that fails it costs no call and no run. */
export interface Screen {
  passes(payload: JsonDocument, facts: SessionFacts): boolean;
  otherwise: Skip;
  wantsFacts: boolean;
  /** No hook runs beside it, so none that saw the same payload undoes its rewrite. */
  runsAlone: boolean;
  /** It runs after the other hooks of its stage, so that it builds on their rewrites. */
  runsLast: boolean;
}

/** The hooks that an event's matcher target selects. Their other filters are tested when their turn comes. */
export interface Selection {
  /** Blocking and shadow hooks. */
  stages: CompiledHook[][];
  /** Non-blocking hooks, and the same split by when they are stored. */
  deliveries: CompiledHook[];
  onArrival: CompiledHook[];
  afterVerdict: CompiledHook[];
  wantsFacts: boolean;
  roster: Roster;
}

/** Counted in hooks, and in characters of the targets. */
const SELECTION_CACHE_WEIGHT = 20_000;

export function compileHook(hook: Hook, format: HookFormat, row: EventRow, off?: Skip): CompiledHook {
  const filter = format.compile(hook, row);
  if (hook.project === undefined) return { ...filter, hook, off };

  const inProject = compileProjectGlob(hook.project);
  const matches = (payload: JsonDocument, facts: SessionFacts): Match => {
    const { projectRoot, home } = facts;
    if (projectRoot !== undefined && !inProject(projectRoot, home)) {
      return skipped("project", `The project ${projectRoot} does not match ${hook.project}.`);
    }
    const match = filter.matches(payload, facts);
    return match.kind === "match" && projectRoot === undefined
      ? { kind: "unsure", message: "The project root is unknown, so the hook ran in case its project matches." }
      : match;
  };
  return { ...filter, matches, wantsFacts: true, hook, off };
}

export function withScreen(compiled: CompiledHook, screen: Screen): CompiledHook {
  const passes: Screen["passes"] = (payload, facts) => {
    try {
      return screen.passes(payload, facts);
    } catch {
      // The call will meet the same fault, and report it as the hook's failure.
      return true;
    }
  };
  const matches: Filter["matches"] = (payload, facts) => {
    const match = compiled.matches(payload, facts);
    return match.kind === "skipped" || passes(payload, facts) ? match : screen.otherwise;
  };
  const wantsFacts = compiled.wantsFacts || screen.wantsFacts;
  return { ...compiled, matches, wantsFacts, indexKey: undefined, screen: { ...screen, passes } };
}

/** The hooks on one event under one version of a configuration. Built once, and used for every event. */
export class Plan {
  readonly roster: Roster;
  /** The hooks that are switched on, in configured order. */
  readonly active: readonly CompiledHook[];
  readonly #hooks: readonly CompiledHook[];
  readonly #selections = new Lru<string | undefined, Selection>(SELECTION_CACHE_WEIGHT);

  constructor(
    readonly format: HookFormat,
    readonly row: EventRow,
    hooks: readonly CompiledHook[],
  ) {
    this.#hooks = hooks;
    this.roster = rosterOf(hooks);
    this.active = hooks.filter(({ off }) => !off);
  }

  targetOf(payload: JsonDocument): string | undefined {
    return this.row.matcherTarget === undefined ? undefined : payload.string(this.row.matcherTarget);
  }

  /** Without a target, every hook might match, and so every hook is selected. */
  select(target: string | undefined): Selection {
    const known = this.#selections.get(target);
    if (known) return known;

    const hooks = withoutRepeats(this.active.filter(({ selects }) => target === undefined || selects(target)));
    const deliveries = hooks.filter(({ hook }) => hook.mode === "non-blocking");
    const mayBeMasked = masksUserText(this.row.effects) && hooks.some(({ hook }) => hook.mode === "blocking");
    const waits = ({ hook }: CompiledHook): boolean => mayBeMasked || waitsForVerdict(hook);
    const selection = {
      stages: stagesOf(
        hooks.filter(({ hook }) => hook.mode !== "non-blocking"),
        this.format,
      ),
      deliveries,
      onArrival: deliveries.filter((compiled) => !waits(compiled)),
      afterVerdict: deliveries.filter(waits),
      wantsFacts: hooks.some(({ wantsFacts }) => wantsFacts),
      roster: this.#rosterFor(hooks),
    };
    const weight = selection.roster === this.roster ? hooks.length : this.#hooks.length;
    this.#selections.set(target, selection, 20 + weight + (target?.length ?? 0));
    return selection;
  }

  /** A hook that the prefilter drops leaves no run in the trace, so the roster holds the reason for it. */
  #rosterFor(selected: readonly CompiledHook[]): Roster {
    if (!selected.some(({ indexKey, screen }) => indexKey ?? screen)) return this.roster;
    const skips = new Map(selected.map(({ hook, indexKey, screen }) => [hook, (indexKey ?? screen)?.otherwise]));
    return rosterOf(this.#hooks.map(({ hook, off }) => ({ hook, off: off ?? skips.get(hook) })));
  }
}

function waitsForVerdict(hook: Hook): boolean {
  return hook.afterVerdict === true || needsVerdict(hook);
}

function withoutRepeats(hooks: readonly CompiledHook[]): CompiledHook[] {
  const lastOf = new Map(hooks.map((compiled) => [compiled.identity, compiled]));
  return hooks.map((compiled) => {
    const last = compiled.identity === undefined ? undefined : lastOf.get(compiled.identity);
    if (!last || last === compiled) return compiled;

    const repeat = skipped("duplicate", `"${last.hook.name}" has the same handler, and runs in its place.`);
    const matches = (payload: JsonDocument, facts: SessionFacts): Match => {
      // A hook that was selected only for a translated call may turn out not to take this one.
      const taken = last.translate && last.matches(payload, facts);
      return taken?.kind === "skipped" && taken.reason === "matcher" ? compiled.matches(payload, facts) : repeat;
    };
    return { ...compiled, matches };
  });
}

function stagesOf(hooks: readonly CompiledHook[], { defaultStaging }: HookFormat): CompiledHook[][] {
  const stages = new Map<number | string, CompiledHook[]>();
  const rank = ({ hook, screen }: CompiledHook): number => (hook.stage ?? 0) + (screen?.runsLast ? 0.5 : 0);
  for (const compiled of hooks.toSorted((a, b) => rank(a) - rank(b))) {
    const { hook, screen } = compiled;
    const key = screen?.runsAlone ? hook.id : (hook.stage ?? (defaultStaging === "together" ? 0 : hook.id));
    const stage = stages.get(key) ?? [];
    stage.push(compiled);
    stages.set(key, stage);
  }
  return [...stages.values()];
}

function rosterOf(compiled: readonly Pick<CompiledHook, "hook" | "off">[]): Roster {
  const hooks = compiled.map(({ hook, off }) => ({
    hookId: hook.id,
    name: hook.name,
    origin: hook.origin,
    type: hook.handler.type,
    mode: hook.mode,
    onFailure: hook.onFailure,
    matcher: hook.matcher,
    statusMessage: hook.statusMessage,
    off: off && { skipReason: off.reason, message: off.message },
  }));
  return rosterWith(hooks);
}

export function rosterWith(hooks: Roster["hooks"]): Roster {
  return { digest: createHash("sha256").update(JSON.stringify(hooks)).digest("base64url").slice(0, 22), hooks };
}
