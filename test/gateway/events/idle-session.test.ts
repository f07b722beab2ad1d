import { build } from "esbuild";
import { Miniflare } from "miniflare";
import { beforeAll, expect, it } from "vitest";
import { ROOT } from "../../../scripts/wrangler-config.ts";

// No request can make a week pass. So the real objects run here behind a Worker that shows a session's storage, and
// that brings its alarm forward.

const WEEK_MS = 7 * 24 * 3_600_000;
const WORKER = `
  import { directoryOf } from "./shared/platform/objects/directory.ts";
  import { sessionOf } from "./shared/platform/objects/session.ts";
  import { Session as RealSession } from "./workers/state/session/session.ts";
  export { Directory } from "./workers/state/directory/directory.ts";

  export class Session extends RealSession {
    async hurry() {
      if (await this.ctx.storage.getAlarm()) await this.ctx.storage.setAlarm(Date.now());
    }
    async stored() {
      const tables = this.ctx.storage.sql.exec("SELECT name FROM sqlite_master WHERE name NOT GLOB '_*'").toArray();
      return { alarmAtMs: await this.ctx.storage.getAlarm(), hasTables: tables.length > 0, isEmpty: this.isEmpty };
    }
  }

  export default {
    async fetch(request, env) {
      const [method, ...args] = await request.json();
      if (method === "listed") return Response.json(await directoryOf(env, "t").list("SESSION", { limit: 9 }));
      const session = sessionOf(env, { tenantId: "t", sender: "laptop", sessionId: "s" });
      return Response.json((await session[method](...args)) ?? null);
    },
  };`;

let miniflare: Miniflare;
beforeAll(async () => {
  const { outputFiles } = await build({
    stdin: { contents: WORKER, resolveDir: ROOT },
    bundle: true,
    format: "esm",
    external: ["cloudflare:*", "node:*"],
    write: false,
  });
  miniflare = new Miniflare({
    modules: true,
    script: outputFiles[0]?.text ?? "",
    cf: false,
    compatibilityDate: "2026-04-01",
    compatibilityFlags: ["nodejs_compat"],
    durableObjects: {
      SESSION: { className: "Session", useSQLite: true },
      DIRECTORY: { className: "Directory", useSQLite: true },
    },
  });
  return () => miniflare.dispose();
});

async function call(...methodAndArgs: unknown[]) {
  const init = { method: "POST", body: JSON.stringify(methodAndArgs) };
  return (await miniflare.dispatchFetch("http://localhost/", init)).json();
}

it("a session erases itself a week after its use, and can be used again", async () => {
  for (const id of ["first", "resumed"]) {
    const usedAtMs = Date.now();
    const claim = { id, waitedMs: 0, overdueAfterMs: 1000, isShadow: false };
    expect(await call("claimSlot", claim)).toBe(0);
    await call("releaseSlot", claim);
    await call("learn", { projectRoot: "/app" });

    const alarmAtMs = expect.toSatisfy((atMs) => atMs >= usedAtMs + WEEK_MS - 1000 && atMs <= Date.now() + WEEK_MS);
    expect(await call("stored")).toEqual({ alarmAtMs, hasTables: true, isEmpty: false });
    await expect.poll(() => call("listed")).toHaveLength(1);

    await call("hurry");
    await expect.poll(() => call("listed")).toEqual([]);
    expect(await call("facts")).toEqual({});
    expect(await call("stored")).toEqual({ alarmAtMs: null, hasTables: false, isEmpty: true });
  }
});
