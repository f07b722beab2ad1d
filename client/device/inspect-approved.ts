import { isAbsolute } from "node:path";
import * as z from "zod";
import { ApprovalRequestSchema } from "../../shared/protocol/device.ts";
import { usesPluginRoot } from "../../shared/protocol/handler.ts";
import { Api } from "../base/api.ts";
import type { Profile } from "../base/profile.ts";
import { approvedHook } from "./local-hook.ts";
import { missingFile } from "./missing-scripts.ts";
import type { Machine } from "./runner.ts";
import { surroundingsOf } from "./surroundings.ts";

/** Stands for any project's root, so that a path which depends on it can be told from the others. */
const NO_PROJECT = "/<project>";

/** Looks for the approved hooks' scripts that have one place on this machine, whichever project a session is in. */
export async function noteMissingApproved(gateway: Profile, { trust, home, missingScripts }: Machine): Promise<void> {
  if (trust.digests().length === 0) return;
  const requests = z.array(ApprovalRequestSchema).parse(await new Api(gateway).list("/v1/device/approvals"));

  for (const { definition, approved = definition } of requests) {
    const hook = approvedHook(definition, approved, trust);
    const handler = hook?.definition.handler;
    if (!hook || handler?.type !== "command" || (usesPluginRoot(handler) && !hook.pluginRoot)) continue;

    const surroundings = surroundingsOf(hook, { sessionId: "", payload: "" }, undefined, { ...home, root: NO_PROJECT });
    const path = missingFile(handler, surroundings);
    if (path && isAbsolute(path) && !path.includes(NO_PROJECT)) missingScripts.note(hook, path);
  }
}
