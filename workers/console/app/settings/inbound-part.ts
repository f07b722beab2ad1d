import type { InboundSettings } from "../../../../shared/protocol/inbound.ts";

export interface InboundPartProps {
  settings: InboundSettings;
  version?: number;
  /** Replaces one part, and keeps the other as it is now. */
  save(part: InboundSettings, version: number | undefined): Promise<unknown>;
}
