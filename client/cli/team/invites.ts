import { isLoopbackUrl } from "../../../shared/core/network/address.ts";
import type { Invite } from "../../../shared/protocol/invite.ts";
import { Api } from "../../base/api.ts";
import { type Columns, count, type OutputOptions, printResult, printTable, warn } from "../../base/output.ts";
import { quote } from "../../base/quote.ts";
import { localTime } from "../format.ts";
import { inviteToken } from "../invite-token.ts";
import { pick } from "../options.ts";
import { publisherForInvite } from "../publish/publishers.ts";

const COLUMNS: Columns<Invite> = {
  id: ({ id }) => id,
  name: ({ name }) => name,
  state: ({ state }) => state,
  used: ({ used, uses }) => `${used} of ${uses}`,
  expires: ({ expiresAt }) => localTime(expiresAt),
};

interface InviteOptions extends OutputOptions {
  uses: number;
  /** In seconds. */
  expires?: number;
  publisher?: string;
}

/** Standard output holds the joining command alone, ready to be sent on. */
export async function invite(name: string, options: InviteOptions): Promise<void> {
  const api = new Api();
  const { url } = api.profile;
  const publisher = await publisherForInvite(api, options.publisher);

  const json = { name, uses: options.uses, expiresInSeconds: options.expires };
  const made = await api.post("/v1/invites", { json });
  const token = inviteToken(made.token, publisher);
  if (!options.json) {
    warn(`This admits ${count(made.uses, "machine")}, until ${localTime(made.expiresAt)}. It is not shown again.`);
    if (isLoopbackUrl(url)) warn(`No other machine can reach ${url}. Give them the gateway's own address.`);
  }
  printResult({ ...made, token, url, publisher }, options, `hookyard join ${quote(url)} ${token}`);
}

export async function list(options: OutputOptions): Promise<void> {
  const empty = 'There are no invites. Make one with "hookyard invite NAME".';
  printTable(await new Api().list("/v1/invites"), COLUMNS, { ...options, empty });
}

export async function revoke(wanted: string, options: OutputOptions): Promise<void> {
  const api = new Api();
  const { id, name } = pick(await api.list("/v1/invites"), wanted, "invite");
  await api.delete("/v1/invites/:id", { param: { id } });
  printResult({ id, revoked: true }, options, `Revoked the invite ${name}. The machines that joined with it stay.`);
}
