import { expect, it } from "vitest";
import { IdentityCache } from "../../shared/platform/tenancy/identity-cache.ts";

const key = (id) => ({ id, hash: id, scope: "ingest" as const, createdAt: "" });
const changes = (since, revision, ...ids) => ({
  identityChanges: { since, revision, changed: ids.map((id) => ({ kind: "key" as const, id })) },
});

function cacheWith(...ids) {
  const cache = new IdentityCache();
  for (const id of ids) cache.update({ keyHash: id }, { ...changes(5, 5), key: key(id) });
  return cache;
}

it("forgets the key that changed, and no other", () => {
  const cache = cacheWith("a", "b");
  cache.update({}, changes(5, 6, "a"));
  expect([cache.get("key", "a"), cache.get("key", "b")?.value]).toEqual([undefined, key("b")]);
});

it("forgets all when it has missed changes, and leaves other tenants' alone", () => {
  const [cache, other] = [cacheWith("a"), cacheWith("a")];
  cache.update({}, changes(2000, 2000));
  expect([cache.get("key", "a"), other.get("key", "a")?.value]).toEqual([undefined, key("a")]);
});

it("does not take back a revoked key from an answer that comes late", () => {
  const cache = cacheWith("a");
  cache.update({}, changes(5, 6, "a"));
  cache.update({ keyHash: "a" }, { ...changes(5, 5), key: key("a") });
  expect([cache.get("key", "a"), cache.revision]).toEqual([undefined, 6]);
});
