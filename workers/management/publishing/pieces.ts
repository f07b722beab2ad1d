import { callObject } from "../../../shared/platform/call-object.ts";
import { filesOf } from "../../../shared/platform/objects/files.ts";
import { Lru } from "../../../shared/util/lru.ts";
import type { Call } from "../call.ts";

const CACHED_CHARS = 8_000_000;
const READ_TIMEOUT_MS = 30_000;

/** After an `apply`, a whole fleet asks for the same pieces at once. A piece never changes, so no answer goes stale. */
const answers = new Lru<string, string[]>(CACHED_CHARS);

/** As base64, and as far as `FilesApi.read` goes. */
export async function readPieces({ env, tenant }: Call, digests: string[]): Promise<string[]> {
  const key = [tenant.id, ...digests].join();
  const known = answers.get(key);
  if (known) return known;

  const read = (): Promise<Uint8Array[]> => filesOf(env, tenant.id).read(digests);
  const stored = await callObject(read, { deadlineAtMs: Date.now() + READ_TIMEOUT_MS });
  const pieces = stored.map((bytes) => Buffer.from(bytes).toString("base64"));
  const chars = pieces.reduce((total, { length }) => total + length, key.length);
  if (pieces.length === digests.length) answers.set(key, pieces, chars);
  return pieces;
}
