import { homedir } from "node:os";
import { createInterface } from "node:readline";
import * as z from "zod";
import { runsTheSame } from "../../../shared/protocol/approval.ts";
import { type ApprovalRequest, ApprovalRequestSchema, DigestSchema } from "../../../shared/protocol/device.ts";
import { digestOf } from "../../../shared/protocol/device-digest.ts";
import { messageOf } from "../../../shared/protocol/errors.ts";
import { eventText } from "../../../shared/protocol/feed.ts";
import { usesPluginRoot } from "../../../shared/protocol/handler.ts";
import { tenantIdIn } from "../../../shared/protocol/key-format.ts";
import { CONVENTIONS } from "../../agents/index.ts";
import { Api } from "../../base/api.ts";
import { connections } from "../../base/connections.ts";
import { deviceProfile } from "../../base/device-key.ts";
import { count, type OutputOptions, print, printJson, printTable } from "../../base/output.ts";
import { currentProfile, type Profile, readSavedProfile } from "../../base/profile.ts";
import { directoryAt } from "../../device/paths.ts";
import { type Approval, TrustStore } from "../../device/trust-store.ts";
import { optionValues } from "../plugin-options.ts";

interface TrustOptions extends OutputOptions {
  digest?: string[];
  pluginRoot?: string;
  option?: string[];
  list?: boolean;
  name?: string;
}

/** What the command line gave for every hook that is approved now. */
type Given = Pick<Approval, "pluginRoot" | "options">;

type Ask = (question: string) => Promise<string | undefined>;

export async function trust({ digest: digests, list, json, name, ...options }: TrustOptions): Promise<void> {
  const pluginRoot = options.pluginRoot === undefined ? undefined : directoryAt(options.pluginRoot);
  const values = options.option && optionValues(options.option);
  if (digests) {
    const store = currentStore();
    for (const digest of checked(digests)) {
      const before = store.find(digest);
      store.approve(digest, {
        name: before?.name,
        pluginRoot: pluginRoot ?? before?.pluginRoot,
        options: { ...before?.options, ...values },
      });
    }
    print(`Approved ${count(digests.length, "definition")}.`);
    return;
  }

  const profile = await deviceProfile(name, profileInUse());
  if (list || json) printRequests(await approvalRequests(profile), storeOf(profile), { json });
  else await review(await pendingApprovals(profile), storeOf(profile), { pluginRoot, options: values });
}

export function untrust(digests: string[]): void {
  const store = currentStore();
  const unknown = checked(digests).find((digest) => !store.find(digest));
  if (unknown) throw new Error(`${unknown} is not approved. "hookyard device trust --list" shows what is.`);
  for (const digest of digests) store.withdraw(digest);
  print(`Withdrew ${count(digests.length, "approval")}.`);
}

/** The approvals of the tenant in use, which takes no gateway to find. */
function currentStore(): TrustStore {
  const key = process.env.HOOKYARD_KEY?.trim();
  return storeOf(key ? { key } : profileInUse());
}

/** The login or, on a machine that has none, the keys of its one installed device. */
function profileInUse(): Profile | undefined {
  if (process.env.HOOKYARD_KEY || readSavedProfile()) return currentProfile();
  const [only, another] = connections();
  return only?.deviceKey && !another ? { url: only.url, key: only.deviceKey } : undefined;
}

function storeOf(profile: Pick<Profile, "key"> | undefined): TrustStore {
  return new TrustStore(profile && tenantIdIn(profile.key));
}

/** The hooks that cannot run until the owner has approved them, or has given them their plugin root. */
export async function pendingApprovals(profile: Profile): Promise<ApprovalRequest[]> {
  return (await approvalRequests(profile)).filter((request) => {
    const approval = storeOf(profile).find(request.digest);
    return !approval || (needsPluginRoot(request) && approval.pluginRoot === undefined);
  });
}

/** Digests are worked out here, so that what is approved is what was shown, whatever the gateway says. */
async function approvalRequests(profile: Profile): Promise<ApprovalRequest[]> {
  const requests = z.array(ApprovalRequestSchema).parse(await new Api(profile).list("/v1/device/approvals"));
  return requests.map(({ approved, ...request }) => {
    // After a change of only when it runs, a hook is still under the approval of its earlier version.
    const isCovered =
      approved && runsTheSame(approved, request.definition) && storeOf(profile).find(digestOf(approved));
    return { ...request, digest: digestOf(isCovered ? approved : request.definition) };
  });
}

function printRequests(requests: ApprovalRequest[], store: TrustStore, options: OutputOptions): void {
  printTable(
    requests.map((request) => ({ ...request, approved: store.find(request.digest) !== undefined })),
    {
      name: ({ definition }) => definition.name,
      event: ({ definition }) => eventText(definition.event),
      approved: ({ approved }) => (approved ? "yes" : "no"),
      digest: ({ digest }) => digest,
    },
    { ...options, empty: "None of the tenant's hooks would run on this device." },
  );
}

async function review(requests: ApprovalRequest[], store: TrustStore, given: Given): Promise<void> {
  if (requests.length === 0) return print("No hook awaits your approval.");
  print(
    `Awaiting your approval: ${count(requests.length, "hook")}. A command is not sandboxed unless it says so: it runs as you,`,
    "with your files and network. An approval covers what runs, and not when, nor the contents of a script that it names.",
  );

  const input = createInterface({ input: process.stdin, terminal: false });
  const lines = input[Symbol.asyncIterator]();
  const ask: Ask = async (question) => {
    process.stdout.write(question);
    return (await lines.next()).value?.trim();
  };
  try {
    let approved = 0;
    for (const request of requests) if (await reviewOne(request, store, ask, given)) approved++;
    print("", `Approved ${approved} of ${requests.length}.`);
    if (approved === 0 && !process.stdin.isTTY) print("To approve from a script, pass --digest DIGEST.");
  } finally {
    input.close();
  }
}

async function reviewOne(request: ApprovalRequest, store: TrustStore, ask: Ask, given: Given): Promise<boolean> {
  const { digest, definition } = request;
  print("");
  printJson(definition);
  print(`Digest: ${digest}`);
  if (definition.device !== undefined) print("It names this device, so it runs here for every sender's events.");
  if (!/^y(es)?$/i.test((await ask("Run this hook on this machine? [y/N] ")) ?? "")) return false;

  const pluginRoot = needsPluginRoot(request) ? (given.pluginRoot ?? (await askPluginRoot(ask))) : undefined;
  store.approve(digest, {
    name: definition.name,
    pluginRoot,
    options: { ...store.find(digest)?.options, ...given.options },
  });
  return true;
}

/** No shell has read the answer, so `~` and the quotes of a pasted path are still in it. */
async function askPluginRoot(ask: Ask): Promise<string | undefined> {
  const answer = await ask(`The directory for ${CONVENTIONS.pluginRootVariable}: `);
  if (!answer) return undefined;
  try {
    return directoryAt(answer.replace(/^(["'])(.*)\1$/, "$2").replace(/^~(?=[\\/]|$)/, homedir));
  } catch (error) {
    print(messageOf(error));
    return askPluginRoot(ask);
  }
}

function needsPluginRoot({ definition: { handler } }: ApprovalRequest): boolean {
  return usesPluginRoot(handler);
}

function checked(digests: string[]): string[] {
  const wrong = digests.find((digest) => !DigestSchema.safeParse(digest).success);
  if (wrong === undefined) return digests;
  throw new Error(`"${wrong}" is not a digest. Copy all 64 digits from "hookyard device trust --list".`);
}
