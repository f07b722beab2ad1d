import { hasCode } from "./files.ts";

/** For code that needs what the light package, hookyard-client, leaves out. `advice` says what to install. */
export async function importOrAdvise<Module>(loading: Promise<Module>, advice: string): Promise<Module> {
  try {
    return await loading;
  } catch (cause) {
    const isMissing = hasCode(cause, "ERR_MODULE_NOT_FOUND") || hasCode(cause, "MODULE_NOT_FOUND");
    throw isMissing ? new Error(advice, { cause }) : cause;
  }
}
