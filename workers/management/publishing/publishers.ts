import type { Publishing, TenantConfig } from "../../../shared/protocol/config.ts";
import { GatewayError } from "../../../shared/protocol/errors.ts";
import { type PublisherList, signerOf } from "../../../shared/protocol/publisher.ts";

// Devices check every signature themselves. The gateway checks too, so that an admin hears at once what they would refuse.

export function publishingOf({ publishing }: TenantConfig): Publishing {
  return publishing ?? { lists: [], folders: [] };
}

export function isPublisher(config: TenantConfig, fingerprint: string | undefined): boolean {
  return config.publishing?.lists.at(-1)?.publishers.some((each) => each.fingerprint === fingerprint) ?? false;
}

export function notAPublisher(config: TenantConfig, fingerprint: string): GatewayError {
  const names = config.publishing?.lists.at(-1)?.publishers.map(({ name }) => name) ?? [];
  const advice = `One of them (${names.join(", ")}) can add it: hookyard publishers add ${fingerprint} NAME`;
  return new GatewayError("forbidden", `This key is not among the tenant's publishers. ${advice}`);
}

/** With `startOver`, the list need not be signed by a publisher, and no machine follows it until it joins again. */
export function withPublishers(config: TenantConfig, list: PublisherList, startOver: boolean): TenantConfig {
  const publishing = publishingOf(config);
  const last = publishing.lists.at(-1);
  const signer = signerOf(list, config.tenant.id);
  if (!signer) throw GatewayError.invalid([{ path: "signature", message: "It does not fit this list and tenant" }]);
  if (list.sequence !== (last?.sequence ?? 0) + 1) {
    throw new GatewayError("conflict", "Someone else has changed the publishers meanwhile. Try again.");
  }
  if (last && !startOver && !isPublisher(config, signer)) throw notAPublisher(config, signer);
  return { ...config, publishing: { ...publishing, lists: [...publishing.lists, list] } };
}
