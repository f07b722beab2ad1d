import type { DialectName } from "../../protocol/hook.ts";
import { agentheya } from "./agentheya/index.ts";
import { claudeCode } from "./claude-code/index.ts";
import type { HookFormat } from "./format.ts";

export const FORMATS: Readonly<Record<DialectName, HookFormat>> = { "claude-code": claudeCode, agentheya };
