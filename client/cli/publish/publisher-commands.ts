import { parseInput } from "../../../shared/protocol/errors.ts";
import { FingerprintSchema, type Publisher, PublisherSchema } from "../../../shared/protocol/publisher.ts";
import { Api } from "../../base/api.ts";
import { connections } from "../../base/connections.ts";
import { type Columns, type OutputOptions, printResult, printTable, tableLines, warn } from "../../base/output.ts";
import { newPublisherKey, publisherFingerprint, publisherKey, readPublisherKey } from "../../base/publisher-key.ts";
import { trustPublisher } from "../../base/trusted-publishers.ts";
import { confirm } from "../prompt.ts";
import { ownEntry, readPublishers, requireListed, signList } from "./publishers.ts";

type SigningOptions = OutputOptions & { yes?: boolean };

const COLUMNS: Columns<Publisher> = { name: ({ name }) => name, fingerprint: ({ fingerprint }) => fingerprint };

export async function list({ json }: OutputOptions): Promise<void> {
  const { lists } = await new Api().get("/v1/publishers");
  const empty = 'Nobody yet. The key that first runs "hookyard apply" becomes the first publisher.';
  printTable(lists.at(-1)?.publishers ?? [], COLUMNS, { json, empty });
}

export function showKey(options: OutputOptions & { new?: boolean }): void {
  const key = options.new ? newPublisherKey() : undefined;
  const fingerprint = publisherFingerprint(key ? readPublisherKey(key, "The new key") : publisherKey());
  const lines = key
    ? [
        `Key:          ${key}`,
        `Fingerprint:  ${fingerprint}`,
        "The key is saved nowhere. Keep it as HOOKYARD_PUBLISHER_KEY.",
      ]
    : [fingerprint];
  printResult({ fingerprint, key }, options, ...lines);
}

export async function add(fingerprint: string, name: string, options: SigningOptions): Promise<void> {
  const added = parseInput(PublisherSchema, { fingerprint, name });
  const publishers = await changeList(options, (current) => {
    const others = current.filter((each) => each.fingerprint !== fingerprint);
    if (others.some((each) => each.name === name)) throw new Error(`Another publisher is called "${name}".`);
    return [...others, added];
  });
  printResult(publishers, options, `"${name}" can now publish.`);
}

export async function withdraw(wanted: string, options: SigningOptions): Promise<void> {
  const publishers = await changeList(options, (current) => {
    const rest = current.filter(({ name, fingerprint }) => name !== wanted && fingerprint !== wanted);
    if (rest.length === current.length)
      throw new Error(`There is no publisher "${wanted}". "hookyard publishers" lists them.`);
    if (rest.length === 0) throw new Error("That is the only publisher. Add another first.");
    return rest;
  });
  const folders = await new Api().list("/v1/folders");
  const orphans = folders.filter(({ publisher }) => !publishers.some(({ fingerprint }) => fingerprint === publisher));
  printResult(publishers, options, `"${wanted}" can no longer publish.`);
  warn(
    ...orphans.map(({ name }) => `Apply "${name}" again. That key signed it, so only machines that have it run it.`),
  );
}

export async function confirmList(options: SigningOptions): Promise<void> {
  const publishers = await changeList(options, (current) => current);
  printResult(publishers, options, "Machines that you invite now trust these publishers.");
}

export async function reset(options: SigningOptions): Promise<void> {
  const question =
    "Make your key the only publisher? Machines that do not trust it keep their last version until they join again.";
  if (!options.yes && !(await confirm(question))) throw new Error("Nothing was changed. Pass --yes to agree.");
  const api = new Api();
  const from = await readPublishers(api, publisherKey());
  await signList(api, from, [ownEntry(from)], true);
  printResult(
    [ownEntry(from)],
    options,
    "Your key is the only publisher. Apply each folder again, and send new invites.",
  );
}

export function trust(fingerprint: string, options: OutputOptions & { tenant?: string }): void {
  const connected = [...new Set(connections().map(({ tenantId }) => tenantId))];
  const tenantId = options.tenant ?? (connected.length === 1 ? connected[0] : undefined);
  if (!tenantId) throw new Error("Say with --tenant whose publisher that is.");
  trustPublisher(tenantId, parseInput(FingerprintSchema, fingerprint));
  printResult({ tenantId, fingerprint }, options, `This machine now runs what that publisher signs for ${tenantId}.`);
}

/** A signature vouches for the whole list, so one that only the gateway speaks for is shown to a person first. */
async function changeList(
  options: SigningOptions,
  change: (current: Publisher[]) => Publisher[],
): Promise<Publisher[]> {
  const api = new Api();
  const from = await readPublishers(api, publisherKey());
  requireListed(from);
  const publishers = change(from.list?.publishers ?? [ownEntry(from)]);
  if (!from.isVerified && !options.yes) {
    warn(
      ...tableLines(publishers, COLUMNS),
      "You have not signed this list before. Check each fingerprint with its owner.",
    );
    if (!(await confirm("Let these run commands on the machines that trust you?"))) {
      throw new Error("Nothing was changed. Pass --yes to agree.");
    }
  }
  await signList(api, from, publishers);
  return publishers;
}
