import { OpenAPIHono } from "@hono/zod-openapi";
import * as z from "zod";
import { callObject } from "../../../shared/platform/call-object.ts";
import { deviceObject, KEY_ID_HEADER } from "../../../shared/platform/objects/device.ts";
import type { Env } from "../../../shared/platform/objects/env.ts";
import { tenantOf } from "../../../shared/platform/objects/tenant.ts";
import { readDeadline } from "../../../shared/platform/tenancy/cache.ts";
import type { Machine } from "../../../shared/protocol/coverage.ts";
import {
  type ApprovalRequest,
  ApprovalRequestSchema,
  type Device,
  DeviceSchema,
  idOnDevice,
} from "../../../shared/protocol/device.ts";
import { digestOf } from "../../../shared/protocol/device-digest.ts";
import { DEVICE_SOCKET_PATH } from "../../../shared/protocol/device-frames.ts";
import { GatewayError } from "../../../shared/protocol/errors.ts";
import type { Key } from "../../../shared/protocol/key.ts";
import { PageQuerySchema, pageFrom, pageOf, pageSchema } from "../../../shared/protocol/page.ts";
import { logFailure } from "../../../shared/util/log.ts";
import { keyWith, reader } from "../access.ts";
import { interruptFollowers } from "../activity.ts";
import type { Call } from "../call.ts";
import { isDueOnDevice } from "../deliveries.ts";
import { approvalRequests, pendingOf, requestsAt } from "../hooks/approvals.ts";
import { NO_CONTENT, ok, route, WEBSOCKET } from "../route.ts";
import { readMachines } from "./coverage.ts";

export const deviceRoutes = new OpenAPIHono()
  .openapi(
    route(reader, {
      method: "get",
      path: "/v1/devices",
      summary: "List devices",
      request: { query: PageQuerySchema },
      responses: ok(pageSchema(DeviceSchema)),
    }),
    async (c) => {
      const { call } = c.var;
      const { limit, cursor } = c.req.valid("query");
      const names = await tenantOf(call.env, call.tenant.id).deviceNames({ after: cursor, limit: limit + 1 });
      const page = pageFrom(names, limit, (name) => name);
      const requests = approvalRequests(call);
      const shown = (await readMachines(call, page.data)).map((machine) =>
        deviceOf(call, machine, requests).catch((error) => unreadable(call, machine, error)),
      );
      return c.json({ ...page, data: await Promise.all(shown) });
    },
  )
  .openapi(
    route(reader, {
      method: "get",
      path: "/v1/devices/{name}",
      summary: "Describe a device",
      responses: ok(DeviceSchema),
    }),
    async (c) => {
      const { name } = c.req.param();
      await requireDevice(c.var.call, name);
      return c.json(await showDevice(c.var.call, name));
    },
  )
  .openapi(
    route(keyWith("admin", "device"), {
      method: "delete",
      path: "/v1/devices/{name}",
      summary: "Remove a device: revoke every key of its name, and end its lease",
      responses: NO_CONTENT,
    }),
    async (c) => {
      const { env, tenant, key } = c.var.call;
      const { name } = c.req.param();
      const object = tenantOf(env, tenant.id);
      // A machine that could remove itself could also hide that it is not covered.
      if (key.scope === "device" && !(key.device === name && (await object.isTemporary(name)))) {
        throw new GatewayError("forbidden", "Only a CI job's device can remove itself. Use an admin key.");
      }

      const result = await object.removeDevice(name);
      if (result === "missing") throw noSuchDevice(name);
      if (result === "last_admin") {
        throw new GatewayError("conflict", "The last admin key names this device. Make another first.");
      }
      c.executionCtx.waitUntil(interruptFollowers(env, tenant.id));
      return c.body(null, 204);
    },
  )
  .openapi(
    route(keyWith("admin", "device"), {
      method: "post",
      path: "/v1/devices/{name}/release",
      summary: "End a device's lease, and remove the hooks that it registered",
      responses: ok(DeviceSchema),
    }),
    async (c) => {
      const { call } = c.var;
      const { name } = c.req.param();
      if (call.key.scope === "device" && call.key.device !== name) {
        throw new GatewayError("forbidden", "A device key releases only its own device. Use an admin key.");
      }
      await requireDevice(call, name);
      await deviceObject(call.env, call.tenant.id, name).release();
      return c.json(await showDevice(call, name));
    },
  )
  .openapi(
    route(keyWith("admin", "ingest", "device"), {
      method: "get",
      path: "/v1/device",
      summary: "Describe the device that this key names",
      responses: ok(DeviceSchema),
    }),
    async (c) => {
      const { call } = c.var;
      const device = await showDevice(call, ownName(call));
      // An agent can read its ingest key, and has no business with the commands and URLs of its guards.
      return c.json(call.key.scope === "ingest" ? { ...device, hooks: [] } : device);
    },
  )
  .openapi(
    route(keyWith("device"), {
      method: "get",
      path: "/v1/device/approvals",
      summary: "List the tenant's hooks that would run on this key's device, as its owner approves them",
      request: { query: PageQuerySchema },
      responses: ok(pageSchema(ApprovalRequestSchema)),
    }),
    async (c) => {
      const { call } = c.var;
      const query = c.req.valid("query");
      const requests = await requestsAt(call, ownName(call), approvalRequests(call));
      const items = requests.map((request) => ({ id: request.hookId, request }));
      return c.json(pageOf(items, query, ({ request }) => request));
    },
  )
  .openapi(
    route(keyWith("device"), {
      method: "get",
      path: "/v1/device/due",
      summary: "Say whether a non-blocking hook is about to run on this key's device, for one of its own events",
      responses: ok(z.object({ isDue: z.boolean() })),
    }),
    async (c) => c.json({ isDue: await isDueOnDevice(c.var.call, ownName(c.var.call)) }),
  )
  .openapi(
    route(keyWith("device"), {
      method: "get",
      path: DEVICE_SOCKET_PATH,
      summary: "Open a device's WebSocket",
      responses: WEBSOCKET,
    }),
    async (c) => {
      const { call } = c.var;
      if (c.req.header("upgrade")?.toLowerCase() !== "websocket") {
        throw new GatewayError("upgrade_required", 'This is a WebSocket. Connect with "hookyard device".');
      }
      const headers = { upgrade: "websocket", [KEY_ID_HEADER]: call.key.id };
      return deviceObject(call.env, call.tenant.id, ownName(call)).fetch(new Request(c.req.url, { headers }));
    },
  );

/** Closes the socket that a revoked key opened. The key is gone already, so a failure here does not fail the revocation. */
export async function disconnectKey(env: Env, tenantId: string, { id, scope, device }: Key): Promise<void> {
  if (scope !== "device" || device === undefined) return;
  await callObject(() => deviceObject(env, tenantId, device).revoke(id), { deadlineAtMs: readDeadline() }).catch(
    (error: unknown) => logFailure("device.not_disconnected", { tenantId, device, keyId: id }, error),
  );
}

async function requireDevice({ env, tenant }: Call, name: string): Promise<void> {
  if (!(await tenantOf(env, tenant.id).hasDevice(name))) throw noSuchDevice(name);
}

function noSuchDevice(name: string): GatewayError {
  return new GatewayError("not_found", `There is no device ${JSON.stringify(name)}.`);
}

/** A device whose object fails can run nothing, so it is listed as offline. */
function unreadable({ tenant }: Call, machine: Machine, error: unknown): Device {
  logFailure("device.unreadable", { tenantId: tenant.id, device: machine.name }, error);
  return { ...machine, online: false, projectTools: false, hooks: [], pendingApprovals: [], missingScripts: [] };
}

function ownName({ key }: Call): string {
  if (key.device === undefined) throw new GatewayError("not_found", "This key names no device.");
  return key.device;
}

async function showDevice(call: Call, name: string): Promise<Device> {
  const [machine] = await readMachines(call, [name]);
  return deviceOf(call, machine as Machine, approvalRequests(call));
}

async function deviceOf(call: Call, machine: Machine, requests: ApprovalRequest[]): Promise<Device> {
  const { name } = machine;
  const [status, here] = await Promise.all([
    deviceObject(call.env, call.tenant.id, name).status(),
    requestsAt(call, name, requests),
  ]);
  // A device goes on reporting a hook that has since been deleted or replaced.
  const running = new Set([
    ...status.hooks.map(({ id }) => idOnDevice(id)),
    ...here.map(({ approved }) => approved && digestOf(approved)),
  ]);
  const missingScripts = status.missingScripts.filter(({ id }) => running.has(id));
  const pendingApprovals = here.flatMap((request) => pendingOf(request) ?? []);
  return { ...machine, ...status, missingScripts, pendingApprovals };
}
