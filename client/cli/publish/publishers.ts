import type { KeyObject } from "node:crypto";
import { hostname } from "node:os";
import * as z from "zod";
import { parseInput } from "../../../shared/protocol/errors.ts";
import { tenantIdIn } from "../../../shared/protocol/key-format.ts";
import {
  FingerprintSchema,
  followLists,
  type Publisher,
  type PublisherList,
  PublisherListSchema,
  signed,
  type TrustedPublishers,
} from "../../../shared/protocol/publisher.ts";
import type { Api } from "../../base/api.ts";
import { publisherFingerprint, publisherKey } from "../../base/publisher-key.ts";

/** A tenant's publishers, as the holder of one key sees them. */
export interface Publishers {
  tenantId: string;
  key: KeyObject;
  /** Of `key`. */
  fingerprint: string;
  /** What the gateway says is in force. None before the first `apply`. */
  list: PublisherList | undefined;
  /** The publishers that a machine ends up trusting if it joins by an invite from this key's holder. */
  trusted: TrustedPublishers;
  /** Whether that is `list`. If not, only the gateway's word speaks for the list. */
  isVerified: boolean;
}

export async function readPublishers(api: Api, key: KeyObject): Promise<Publishers> {
  const lists = z.array(PublisherListSchema).parse((await api.get("/v1/publishers")).lists);
  // From the key, since a gateway that named another tenant would get a signature for that one.
  const tenantId = tenantIdIn(api.profile.key) ?? "";
  const fingerprint = publisherFingerprint(key);
  const trusted = followLists({ sequence: 0, fingerprints: [fingerprint] }, lists, tenantId);
  const list = lists.at(-1);
  const named = list?.publishers.map((each) => each.fingerprint) ?? [fingerprint];
  const isVerified = trusted.sequence === (list?.sequence ?? 0) && named.join() === trusted.fingerprints.join();
  return { tenantId, key, fingerprint, list, trusted, isVerified };
}

export function isListed({ list, fingerprint }: Publishers): boolean {
  return list?.publishers.some((each) => each.fingerprint === fingerprint) ?? true;
}

export function requireListed(publishers: Publishers): void {
  if (isListed(publishers)) return;
  const names = publishers.list?.publishers.map(({ name }) => name).join(", ");
  throw new Error(
    `Your key is not among this tenant's publishers (${names}). Set HOOKYARD_PUBLISHER_KEY to one that is, ` +
      `or have one of them run: hookyard publishers add ${publishers.fingerprint} NAME`,
  );
}

export function ownEntry({ fingerprint }: Publishers): Publisher {
  return { fingerprint, name: process.env.HOOKYARD_PUBLISHER_KEY ? "HOOKYARD_PUBLISHER_KEY" : hostname() };
}

export async function signList(api: Api, from: Publishers, publishers: Publisher[], startOver = false): Promise<void> {
  const { tenantId, key, list } = from;
  const next = signed({ kind: "publishers", tenantId, sequence: (list?.sequence ?? 0) + 1, publishers }, key);
  await api.post("/v1/publishers", { query: { startOver: String(startOver) }, json: next });
}

/** The fingerprint from which a machine that joins can come to trust all who publish for the tenant. */
export async function publisherForInvite(api: Api, given?: string): Promise<string> {
  if (given !== undefined) return parseInput(FingerprintSchema, given);
  const publishers = await readPublishers(api, publisherKey());
  if (publishers.isVerified) return publishers.fingerprint;
  const advice = isListed(publishers)
    ? 'Sign the list of publishers first, with "hookyard publishers confirm".'
    : 'Give --publisher, with what "hookyard publishers key" prints for someone who publishes.';
  throw new Error(`A machine that trusted your key would refuse what this tenant publishes. ${advice}`);
}
