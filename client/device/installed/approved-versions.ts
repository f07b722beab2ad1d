import * as z from "zod";
import { Approvals } from "../../../shared/core/handlers/device/approvals.ts";
import { placeOf } from "../../../shared/core/handlers/index.ts";
import { runsTheSame } from "../../../shared/protocol/approval.ts";
import { type ApprovalRequest, definitionToApprove } from "../../../shared/protocol/device.ts";
import { type Hook, type HookDefinition, publicationOf } from "../../../shared/protocol/hook.ts";
import type { TrustStore } from "../trust-store.ts";
import { StateFile } from "./state-file.ts";

/**
 * The version of each tenant's hook that runs on this machine. The policy has only the latest, so the one that the owner
 * approved is written down before an edit can come.
 */
export class ApprovedVersions {
  readonly approvals: Approvals;
  /** The hooks that do not run here as they are now, by the last review. */
  unapprovedIds = new Set<string>();
  #reviews = 0;
  #fromGateway: Promise<ApprovalRequest[]> | undefined;

  /** `askGateway` is for a hook that was edited before this device saw it. It gives nothing if it cannot ask. */
  constructor(
    path: string,
    private readonly trust: TrustStore,
    private readonly askGateway: () => Promise<ApprovalRequest[]>,
  ) {
    const file = new StateFile(path, z.record(z.string(), z.unknown()), {});
    const values = {
      get: <Value>(key: string) => file.value[key] as Value | undefined,
      // That no version was found may be for want of the gateway, and so is not kept.
      put: (key: string, value: object) =>
        file.update({ [key]: "basis" in value && !Object(value).definition ? undefined : value }),
    };
    this.approvals = new Approvals(values, () => this.#earlierVersions());
  }

  /** After a change of the hooks or the approvals, and when the gateway has learned of those. */
  async review(hooks: readonly Hook[]): Promise<void> {
    this.#fromGateway = undefined;
    this.approvals.report(this.trust.digests());
    const onDevice = hooks.filter(
      (hook) => hook.origin.kind !== "device" && !publicationOf(hook) && placeOf(hook, undefined) === "device",
    );
    const review = ++this.#reviews;
    const versions = await Promise.all(onDevice.map((hook) => this.of(hook)));
    if (review !== this.#reviews) return;
    const unapproved = onDevice.filter(
      (hook, index) => !versions[index] || !runsTheSame(versions[index], definitionToApprove(hook)),
    );
    this.unapprovedIds = new Set(unapproved.map(({ id }) => id));
  }

  of(hook: Hook): Promise<HookDefinition | undefined> {
    return this.approvals.versionOf(hook.id, definitionToApprove(hook));
  }

  async #earlierVersions(): Promise<Map<string, HookDefinition[]>> {
    this.#fromGateway ??= this.askGateway();
    return new Map((await this.#fromGateway).map(({ hookId, approved }) => [hookId, approved ? [approved] : []]));
  }
}
