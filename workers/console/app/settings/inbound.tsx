import type { VNode } from "preact";
import type { InboundSettings } from "../../../../shared/protocol/inbound.ts";
import { write } from "../lib/api.ts";
import { useResource } from "../lib/use-resource.ts";
import { Loaded } from "../ui/loaded.tsx";
import { Interpreters } from "./interpreters.tsx";
import { PreprocessorPanel } from "./preprocessor.tsx";
import { StoredMessages } from "./stored-messages.tsx";

export interface InboundPartProps {
  settings: InboundSettings;
  version?: number;
  /** Replaces one part, and keeps the other as it was last read. */
  save(part: InboundSettings, version: number | undefined): Promise<unknown>;
}

export function Inbound(): VNode {
  const resource = useResource("/v1/inbound");
  return (
    <Loaded from={resource}>
      {(settings) => {
        const props: InboundPartProps = {
          settings,
          version: resource.version,
          save: (part, version) => write("PUT", "/v1/inbound", { json: { ...settings, ...part }, version }),
        };
        return (
          <>
            <PreprocessorPanel {...props} />
            <Interpreters {...props} />
            <StoredMessages />
          </>
        );
      }}
    </Loaded>
  );
}
