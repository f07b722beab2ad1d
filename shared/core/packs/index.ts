import type { Pack } from "./pack.ts";
import { starter } from "./starter.ts";

export const PACKS: readonly Pack[] = [starter];
