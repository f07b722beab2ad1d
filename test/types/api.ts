import type { Api } from "../../client/base/api.ts";

/** Never run. `npm run typecheck` fails if one of the wrong calls starts to compile. */
export async function callsAreChecked(api: Api): Promise<void> {
  const hook = await api.get("/v1/hooks/:id", { param: { id: "a" } });
  await api.list("/v1/traces", { query: { hook: hook.id, verdict: "block", limit: 5 } });
  await api.post("/v1/keys", { json: { scope: "ingest" } });

  // @ts-expect-error No such path.
  await api.get("/v1/hook");
  // @ts-expect-error No such method on this path.
  await api.delete("/v1/settings");
  // @ts-expect-error The path's parameter is missing.
  await api.get("/v1/hooks/:id");
  // @ts-expect-error No such filter.
  await api.get("/v1/traces", { query: { sesion: "a" } });
  // @ts-expect-error No such range.
  await api.get("/v1/stats", { query: { range: "2h" } });
  // @ts-expect-error This route takes no query.
  await api.get("/v1/settings", { query: { limit: 1 } });
  // @ts-expect-error The body is missing.
  await api.post("/v1/keys");
  // @ts-expect-error No such scope.
  await api.post("/v1/keys", { json: { scope: "root" } });
  // @ts-expect-error Not a list.
  await api.list("/v1/settings");
  // @ts-expect-error No such field in the answer.
  hook.title;
}
