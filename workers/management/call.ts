import type { Env } from "../../shared/platform/objects/env.ts";
import type { FilesBinding } from "../../shared/platform/objects/files.ts";
import type { Caller } from "../../shared/platform/tenancy/cache.ts";

export interface ManagementEnv extends Env, FilesBinding {
  /** A secret. Whoever has it can create and delete tenants. */
  OPERATOR_TOKEN: string;
  /** The port that a request names unless it came through a proxy, or -1 if all do. Only `serve` sets it. */
  DIRECT_PORT?: number;
}

export interface OperatorCall {
  env: ManagementEnv;
  ctx: Pick<ExecutionContext, "waitUntil">;
  /** Whether it reached a local gateway through a reverse proxy. */
  isProxied: boolean;
}

/** Who asks. REST and MCP each make one, and pass it to the same functions. */
export interface Call extends OperatorCall, Caller {
  /** From `If-Match`: a write fails if the configuration has moved on from this version. */
  expectedVersion?: number | undefined;
  /** The version that the caller has now seen. A write updates it, and it goes back as the `ETag`. */
  version: number;
}
