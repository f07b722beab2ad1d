import type { JsonDocument } from "../../protocol/document.ts";
import type { Finding } from "../../protocol/errors.ts";
import type { HandlerType } from "../../protocol/handler.ts";
import type { DialectName, Hook, HookDefinition, Mode, OnFailure } from "../../protocol/hook.ts";
import type { Decision, Failure, Reply, Skip } from "../../protocol/outcome.ts";
import type { HeldResult, SessionFacts } from "../../protocol/session.ts";
import type { Description } from "./description.ts";
import type { Effect, EffectName } from "./effects.ts";

export type Family = "tool" | "turn" | "team" | "session" | "operations";

/** One event of a format. Validation, routing, answers, OpenAPI, the docs and the console all read this row. */
export interface EventRow {
  /** The format, under the API's word for it. */
  dialect: DialectName;
  name: string;
  family: Family;
  summary: string;
  /** The payload field that a hook's `matcher` tests. */
  matcherTarget?: string;
  /** The optional hook fields that narrow this event, besides `project`. */
  filters: readonly ("matcher" | "if" | "agents" | "agentId" | "tools" | "minSeverity")[];
  /** The decisions that a hook can give. */
  decisions: readonly Decision[];
  /** What else a hook can ask for. */
  effects: readonly EffectName[];
  /**
   * When a failure turns into a block.
   * - `gate`: for a hook with `onFailure: "block"`, and whenever Hookyard itself cannot judge the event.
   * - `asked`: only on behalf of a hook with `onFailure: "block"`.
   * - `never`: a block here would only force the agent to do more work.
   */
  failureBlocks: "gate" | "asked" | "never";
  modes: readonly Mode[];
  /** None where the author must choose. */
  defaultMode?: Mode;
  /** The handler types that cannot be used here. */
  refusesHandlers: readonly HandlerType[];
  /** How long the agent waits, unless it says otherwise in a header. */
  callerTimeoutMs: number;

  /** The agent takes any 2xx to mean that the hooks did their job, so a failure is answered with an error. */
  failureIsError?: true;
  /** The action has happened, and a block only gives the model its reason. So later stages still run. */
  blockOnlyAdvises?: true;
  /** The effect that a command's plain output has. */
  stdoutIs?: "additionalContext" | "worktreePath";
  /** Whose transcript a model hook is shown. */
  transcript?: "session" | "subagent";
  /** The agent's MCP servers are not up yet: always, or when the matcher target has this value. */
  beforeMcpServers?: true | string;
  /** It starts a turn, and so passes on what background hooks have said since the last. */
  takesHeldResults?: true;
  /** The session ends here, so no later event will need a process. */
  endsSession?: true;
  /** The tenant's pre-processor and interpreters see it before its hooks do. */
  hasInboundStage?: true;
  /** Hookyard's own alerts are events of this row. */
  carriesAlerts?: true;
}

/** What one hook said, cut down to what its event permits. A stop is an effect, and no decision. */
export interface Opinion {
  decision?: Decision | undefined;
  reason?: string | undefined;
  effects: Effect[];
  /** Set on a block that stands in for an answer: a failed hook's, or Hookyard's own. */
  failure?: { code: string; message: string };
}

/** An opinion as the format read it from a reply. */
export interface Reading extends Opinion {
  kind: "answered";
  /** What was dropped or looks like a mistake. */
  notes: string[];
}

/** The opinions of a chain, merged. Reasons and effects are in configured order. */
export interface Verdict extends Omit<Opinion, "reason"> {
  reasons: string[];
  /** Its block stands in for a stop or a rewrite, and so is more than advice. */
  isSubstitute?: boolean;
}

/** `unsure` runs the hook too, and says why it might not have matched. */
export type Match = { kind: "match" } | { kind: "unsure"; message: string } | Skip;

/** Files a hook under a word, so that among hundreds an event finds the few that it could match without trying each. */
export interface IndexKey {
  /** Only an event with this word can match. */
  word: string;
  /** What `matches` says of any other. */
  otherwise: Skip;
  /** An event's words, or nothing if they cannot be told. Keys that share this function share its result. */
  wordsOf(payload: JsonDocument): readonly string[] | undefined;
}

export interface Filter {
  /** Tests the event's matcher target alone, so that its result can be kept for the next event. */
  selects(target: string): boolean;
  /** Tests everything else. */
  matches(payload: JsonDocument, facts: SessionFacts): Match;
  /** Whether `matches` would be surer for knowing the project root and home directory. */
  wantsFacts: boolean;
  indexKey?: IndexKey | undefined;
  /**
   * For a hook that also guards calls of a tool which it was not written for: the event as it would be for the hook's
   * own tool, or nothing if it needs no translation. The hook can object to a translated call, and do nothing else.
   */
  translate?(payload: JsonDocument): JsonDocument | undefined;
  /** Of the selected hooks that share this, only the last runs. */
  identity?: string | undefined;
}

/** How hooks are written: their events, payloads, replies and merge rules. The engine knows no more than this. */
export interface HookFormat {
  name: DialectName;
  /** Whether hooks with no `stage` run together, or one after another. */
  defaultStaging: "together" | "in-order";
  defaultOnFailure: OnFailure;
  defaultTimeoutMs(type: HandlerType, row: EventRow): number;
  /** Whether a `matcher` on an event that has nothing to test is ignored, and not refused. */
  ignoresIdleMatcher: boolean;

  /** What the format has against a hook, beyond what its event's row says. */
  check(hook: HookDefinition, row: EventRow): Finding[];
  /** What looks like a mistake in a hook that passed `check`. */
  warn?(hook: HookDefinition, row: EventRow): string[];
  /** Expects a hook that passed `check`. */
  compile(hook: Hook, row: EventRow): Filter;

  /** Returns the payload that hooks get. Throws a `GatewayError` if it cannot be judged. */
  accept(payload: JsonDocument, row: EventRow, nowMs: number): JsonDocument;
  /** One line that tells a person what the event was about. */
  excerpt(payload: JsonDocument): string | undefined;
  describe(payload: JsonDocument, row: EventRow): Description;

  read(reply: Reply, hook: Hook, row: EventRow, payload: JsonDocument): Reading | Failure;
  /** The block that a failure turns into, if any. */
  blockFor(failure: Failure, hook: Hook, row: EventRow, payload: JsonDocument): Opinion | undefined;
  /** What a block needs besides, on an event that could not be read. `start` is the start of its text, if known. */
  unreadEffects?(row: EventRow, start: string): Effect[];
  /** The payload that the next stage sees. */
  rewrite(payload: JsonDocument, effects: readonly Effect[]): JsonDocument;

  /** Set if a command can go on in the background, and have its say at the session's next turn. */
  background?: BackgroundResults;
}

export interface BackgroundResults {
  /** What to hold for the session, if the command said anything. */
  read(hook: Hook, result: Reply | Failure | Skip): HeldResult | undefined;
  /** How many characters of held results fit beside these effects. */
  roomChars(effects: readonly Effect[]): number;
  toEffects(results: readonly HeldResult[]): Effect[];
}
