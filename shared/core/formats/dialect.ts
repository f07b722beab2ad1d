import type { JsonDocument } from "../../protocol/document.ts";
import type { Finding } from "../../protocol/errors.ts";
import type { HandlerType } from "../../protocol/handler.ts";
import type { DialectName, Hook, HookDefinition, Mode, OnFailure } from "../../protocol/hook.ts";
import type { Decision, Failure, Reply, Skip } from "../../protocol/outcome.ts";
import type { SessionFacts } from "../../protocol/session.ts";

export type Family = "tool" | "turn" | "team" | "session" | "operations";

/** One event. Validation, routing, answers, OpenAPI, the docs and the console all read this row. */
export interface EventRow {
  dialect: DialectName;
  name: string;
  family: Family;
  summary: string;
  /** The payload field that a hook's `matcher` tests. */
  matcherTarget?: string;
  /** The optional hook fields that narrow this event, besides `project`. */
  filters: readonly ("matcher" | "if" | "agentId" | "tools" | "minSeverity")[];
  /** The decisions that an answer can carry. */
  decisions: readonly Decision[];
  /** The other fields that an answer can carry. */
  effects: readonly string[];
  /** Which payload field each effect replaces for later stages. */
  rewrites: Readonly<Record<string, string>>;
  /**
   * Whether a failure blocks. `gate`: under a hook's `onFailure`, and whenever Hookyard itself cannot judge.
   * `asked`: only for a hook with `onFailure: "block"`. `never`: a block would force more work or only do harm.
   */
  failureBlocks: "gate" | "asked" | "never";
  /** The agent takes any 2xx to mean that the hooks did their job, so a failure is answered with an error. */
  failureIsError?: true;
  modes: readonly Mode[];
  /** None where the author must choose. */
  defaultMode?: Mode;
  handlers: readonly HandlerType[];
  /** How long the agent waits, unless it says otherwise in a header. */
  callerTimeoutMs: number;
}

export interface Effect {
  name: string;
  /** A `RawJson` where the value is the hook's own data. */
  value: unknown;
}

/** What one hook said, cut down to what its event permits. */
export interface Opinion {
  decision?: Decision | undefined;
  reason?: string | undefined;
  effects: Effect[];
  /** Set on a block that stands in for an answer: a failed hook's, or Hookyard's own. */
  trouble?: { code: string; message: string };
}

export interface Reading extends Opinion {
  kind: "answered";
  /** What was dropped or looks like a mistake. */
  notes: string[];
}

/** The opinions of a chain, merged. Reasons and effects are in configured order. */
export interface Verdict extends Omit<Opinion, "reason"> {
  reasons: string[];
}

/** `unsure` runs the hook too, and says why it might not have matched. */
export type Match = { kind: "match" } | { kind: "unsure"; message: string } | Skip;

/** Lets a hook be passed over without a call to `matches`, among hundreds that each wait for something else. */
export interface Cue {
  /** Only an event with this word can match. */
  word: string;
  /** What `matches` says of any other. */
  otherwise: Skip;
  /** An event's words, or nothing if they cannot be told. Cues that share this function share its result. */
  wordsOf(payload: JsonDocument): readonly string[] | undefined;
}

export interface Filter {
  /** Tests the event's matcher target alone, so that its result can be kept for the next event. */
  selects(target: string): boolean;
  /** Tests everything else. */
  matches(payload: JsonDocument, facts: SessionFacts): Match;
  /** Whether `matches` would be surer for knowing the project root and home directory. */
  wantsFacts: boolean;
  cue?: Cue | undefined;
  /** For a hook that is selected in the name of another tool: the call as one of that tool. It may only object to it. */
  standIn?(payload: JsonDocument): JsonDocument | undefined;
  /** Of the selected hooks that share this, only the last runs. */
  identity?: string | undefined;
}

export interface AnswerContext {
  row: EventRow;
  facts: SessionFacts;
  /** Messages for the agent's user that come from Hookyard and not from a hook. */
  notices: readonly string[];
}

export interface Answer {
  /** JSON, or empty. */
  body: string;
  notes: string[];
}

/** An agent's vocabulary. The engine knows no more about an agent than this. */
export interface Dialect {
  name: DialectName;
  /** Whether hooks with no `stage` run together, or one after another. */
  defaultStaging: "together" | "in-order";
  defaultOnFailure: OnFailure;
  defaultTimeoutMs(type: HandlerType, row: EventRow): number;

  /** What the dialect has against a hook, beyond what its event's row says. */
  check(hook: HookDefinition, row: EventRow): Finding[];
  /** Expects a hook that passed `check`. */
  compile(hook: Hook, row: EventRow): Filter;

  /** Returns the payload that hooks get. Throws a `GatewayError` if it cannot be judged. */
  accept(payload: JsonDocument, row: EventRow, nowMs: number): JsonDocument;
  /** One line that tells a person what the event was about. */
  excerpt(payload: JsonDocument): string | undefined;

  read(reply: Reply, hook: Hook, row: EventRow, payload: JsonDocument): Reading | Failure;
  /** The block that a failure turns into, if any. */
  blockFor(failure: Failure, hook: Hook, row: EventRow, payload: JsonDocument): Opinion | undefined;
  /** What a block needs besides, on an event that could not be read. `start` is the start of its text, if known. */
  unreadEffects?(row: EventRow, start: string): Effect[];
  /** The payload that the next stage sees. */
  rewrite(payload: JsonDocument, effects: readonly Effect[], row: EventRow): JsonDocument;
  answer(verdict: Verdict, context: AnswerContext): Answer;
}
