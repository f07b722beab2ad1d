import { app } from "./app.ts";
import type { ManagementEnv } from "./call.ts";

export default { fetch: app.fetch } satisfies ExportedHandler<ManagementEnv>;
