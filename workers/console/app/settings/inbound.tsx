import type { VNode } from "preact";
import { get, write } from "../lib/api.ts";
import { useResource } from "../lib/use-resource.ts";
import { Loaded } from "../ui/loaded.tsx";
import type { InboundPartProps } from "./inbound-part.ts";
import { Interpreters } from "./interpreters.tsx";
import { PreprocessorPanel } from "./preprocessor.tsx";
import { StoredMessages } from "./stored-messages.tsx";

export function Inbound(): VNode {
  const resource = useResource("/v1/inbound");
  return (
    <Loaded from={resource}>
      {(settings) => {
        const props: InboundPartProps = {
          settings,
          version: resource.version,
          save: async (part, version) =>
            write("PUT", "/v1/inbound", { json: { ...(await get("/v1/inbound")), ...part }, version }),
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
