import type { SessionFacts } from "../../../../protocol/session.ts";
import type { IndexKey } from "../../format.ts";

/** A tool call's input. It is the same object for every hook of a stage, so it serves as a key for shared work. */
export type ToolInput = Readonly<Record<string, unknown>>;

/** What is between a rule's parentheses. It answers yes, no, or why it cannot tell. */
export interface InputTest {
  test(input: ToolInput, facts: SessionFacts, cwd: string | undefined): boolean | { unsure: string };
  wantsFacts: boolean;
  indexKey?: Omit<IndexKey, "otherwise"> | undefined;
}
