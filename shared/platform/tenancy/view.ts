import { Policy } from "../../core/policy/policy.ts";
import type { Scrub } from "../../core/privacy/scrub.ts";
import type { TenantConfig } from "../../protocol/config.ts";
import type { Snapshot } from "../objects/tenant.ts";
import { scrubberFor } from "./scrub.ts";

/** One revision of a tenant's configuration: its policy, with the secrets that stay on the gateway. */
export class TenantView extends Policy<TenantConfig> {
  readonly id: string;

  constructor(readonly snapshot: Snapshot) {
    super(snapshot.config);
    this.id = snapshot.config.tenant.id;
  }

  get scrub(): Scrub {
    return scrubberFor(this.config);
  }
}
