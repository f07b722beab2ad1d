import { OpenAPIHono } from "@hono/zod-openapi";
import * as z from "zod";
import { filesOf } from "../../../shared/platform/objects/files.ts";
import type { TenantConfig } from "../../../shared/protocol/config.ts";
import { GatewayError } from "../../../shared/protocol/errors.ts";
import { NameSchema } from "../../../shared/protocol/hook.ts";
import { MAX_PUBLISHED_BYTES } from "../../../shared/protocol/limits.ts";
import { pageSchema } from "../../../shared/protocol/page.ts";
import {
  DigestsSchema,
  FolderRequestSchema,
  type FolderResult,
  FolderResultSchema,
  FolderSchema,
  MAX_PIECE_BYTES,
  PiecesSchema,
} from "../../../shared/protocol/publication.ts";
import { PublisherListSchema } from "../../../shared/protocol/publisher.ts";
import { admin, cachedKeyWith, keyWith, reader } from "../access.ts";
import { type Edit, editConfig, withinLimits } from "../edit.ts";
import {
  loadPublication,
  nextPublication,
  publishedAs,
  publishedFolders,
  withFolder,
  withPublication,
} from "../publishing/folders.ts";
import { newPieces } from "../publishing/new-pieces.ts";
import { readPieces } from "../publishing/pieces.ts";
import { publishingOf, withPublishers } from "../publishing/publishers.ts";
import { changesBetween } from "../rollout/versions.ts";
import { json, NO_CONTENT, ok, route } from "../route.ts";

export const publishingRoutes = new OpenAPIHono()
  .openapi(
    route(reader, {
      method: "get",
      path: "/v1/folders",
      summary: "List the policy folders that are published",
      responses: ok(pageSchema(FolderSchema)),
    }),
    (c) => c.json({ data: publishedFolders(c.var.call.tenant.config) }),
  )
  .openapi(
    route(admin, {
      method: "put",
      path: "/v1/folders/{name}",
      summary: "Publish a policy folder, in the place of what it published before",
      request: {
        params: z.object({ name: NameSchema }),
        query: z.strictObject({ dryRun: z.stringbool().optional().describe("Only report what would change.") }),
        body: json(FolderRequestSchema),
      },
      responses: ok(FolderResultSchema),
    }),
    async (c) => {
      const { call } = c.var;
      const { name } = c.req.valid("param");
      const request = c.req.valid("json");
      let result!: Omit<FolderResult, "version">;
      const replaceHooks = (today: TenantConfig): TenantConfig => {
        const { config, warnings } = withFolder(today, name, request, call.env);
        const changes = changesBetween(today, config);
        result = { changes, warnings, replaces: publishedAs(today, name), next: nextPublication(today, name) };
        return config;
      };

      if (c.req.valid("query").dryRun) withinLimits(replaceHooks(call.tenant.config));
      else {
        const publication = request.publication && (await loadPublication(call, request.publication));
        if (!publication || publication.name !== name) {
          throw GatewayError.invalid([{ path: "publication", message: `Expected a publication of "${name}"` }]);
        }
        const publish: Edit = (today) => withPublication(replaceHooks(today), publication, today);
        await editConfig(call, `Apply the folder "${name}"`, publish, await newPieces(call, publication));
      }
      return c.json({ ...result, version: call.version });
    },
  )
  .openapi(
    route(admin, {
      method: "post",
      path: "/v1/files/missing",
      summary: "Find which pieces of a folder's files have yet to be uploaded",
      request: { body: json(DigestsSchema) },
      responses: ok(DigestsSchema),
    }),
    async (c) => {
      const { env, tenant } = c.var.call;
      return c.json({ digests: [...(await filesOf(env, tenant.id).missing(c.req.valid("json").digests))] });
    },
  )
  .openapi(
    route(admin, {
      method: "post",
      path: "/v1/files",
      summary: "Upload pieces of a folder's files",
      request: { body: json(PiecesSchema) },
      responses: NO_CONTENT,
    }),
    async (c) => {
      const { env, tenant } = c.var.call;
      // A small Buffer is a view of a larger pool, all of which a call would copy.
      const pieces = c.req.valid("json").pieces.map((text) => new Uint8Array(Buffer.from(text, "base64")));
      if (pieces.some(({ length }) => length > MAX_PIECE_BYTES)) {
        throw new GatewayError("too_large", `A piece can have ${MAX_PIECE_BYTES} bytes.`);
      }
      const inForce = publishedFolders(tenant.config).map(({ digest }) => digest);
      if (await filesOf(env, tenant.id).store(pieces, inForce)) return c.body(null, 204);
      throw new GatewayError("limit_exceeded", `A tenant's folders can hold ${MAX_PUBLISHED_BYTES / 1e9} GB together.`);
    },
  )
  .openapi(
    route(cachedKeyWith("admin", "device"), {
      method: "post",
      path: "/v1/files/read",
      summary: "Download pieces, in order, up to the first that is missing or would pass 4 MB",
      request: { body: json(DigestsSchema) },
      responses: ok(PiecesSchema),
    }),
    async (c) => c.json({ pieces: await readPieces(c.var.call, c.req.valid("json").digests) }),
  )
  .openapi(
    route(keyWith("admin", "device"), {
      method: "get",
      path: "/v1/publishers",
      summary: "Read every signed list of the tenant's publishers. The last is in force",
      responses: ok(z.object({ lists: z.array(PublisherListSchema) })),
    }),
    (c) => c.json({ lists: publishingOf(c.var.call.tenant.config).lists }),
  )
  .openapi(
    route(admin, {
      method: "post",
      path: "/v1/publishers",
      summary: "Replace the list of publishers with one that a publisher has signed",
      request: {
        query: z.strictObject({
          startOver: z.stringbool().default(false).describe("Take any key's signature. Machines must join again."),
        }),
        body: json(PublisherListSchema),
      },
      responses: NO_CONTENT,
    }),
    async (c) => {
      const [list, { startOver }] = [c.req.valid("json"), c.req.valid("query")];
      await editConfig(c.var.call, "Change the publishers", (config) => withPublishers(config, list, startOver));
      return c.body(null, 204);
    },
  );
