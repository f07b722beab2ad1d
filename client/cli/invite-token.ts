import { hostname } from "node:os";
import type { JoinInput } from "../../shared/protocol/invite.ts";
import { tenantIdIn } from "../../shared/protocol/key-format.ts";
import { INVITE_LIMITS } from "../../shared/protocol/limits.ts";
import { Api } from "../base/api.ts";
import type { Sender } from "../base/device-control/set-up.ts";
import { gatewayUrl } from "../base/profile.ts";

// An invite's token is the gateway's secret, and then a publisher's fingerprint. The admin's own command adds that
// part, and the joining machine never sends it, so the gateway has no say in whose code runs.

export interface HeldInvite {
  url: string;
  secret: string;
  tenantId: string;
  /** None in a token straight from the API. */
  publisher: string | undefined;
}

export function inviteToken(secret: string, publisher: string): string {
  return `${secret}_${publisher}`;
}

export function splitInviteToken(token: string): Pick<HeldInvite, "secret" | "publisher"> {
  const [, secret = "", publisher] = /^(.*?)(?:_([0-9a-f]{64}))?$/.exec(token.trim()) ?? [];
  return { secret, publisher };
}

export function readInvite(address: string, token: string): HeldInvite {
  const { secret, publisher } = splitInviteToken(token);
  const tenantId = tenantIdIn(secret);
  if (!tenantId) throw new Error('That is not a whole invite. Copy all of the token that "hookyard invite" printed.');
  return { url: gatewayUrl(address), secret, tenantId, publisher };
}

export function apiOf({ url, secret }: HeldInvite): Api {
  return new Api({ url, key: secret });
}

/** Has the gateway make a device for this machine, with its two keys. */
export async function redeem(invite: HeldInvite, input: Omit<JoinInput, "machine">): Promise<Sender> {
  const machine = /\w[\w-]*/.exec(hostname())?.[0].slice(0, INVITE_LIMITS.nameChars);
  const { tenant, device, ingestKey, deviceKey } = await apiOf(invite).post("/v1/join", {
    json: { ...input, machine },
  });
  return { url: invite.url, tenant: { id: invite.tenantId, name: tenant.name }, device, key: ingestKey, deviceKey };
}
