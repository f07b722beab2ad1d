import { join } from "node:path";
import { writeClientPackage } from "./client-package.ts";
import { ROOT } from "./wrangler-config.ts";

writeClientPackage(join(ROOT, ".cache/client"));
