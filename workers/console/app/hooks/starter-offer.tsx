import type { VNode } from "preact";
import { write } from "../lib/api.ts";
import { counted } from "../lib/format.ts";
import { done, type Outcome } from "../lib/outcome.ts";
import { useIsViewer } from "../lib/role.ts";
import { useResource } from "../lib/use-resource.ts";
import { Button } from "../ui/button.tsx";
import { Panel } from "../ui/layout.tsx";

const STARTER = "starter";

/** Shown for as long as the tenant has no hook. */
export function StarterOffer(): VNode | null {
  const hooks = useResource("/v1/hooks", { query: { limit: 1 } }).data?.data;
  const pack = useResource("/v1/packs").data?.data.find(({ name }) => name === STARTER);
  if (useIsViewer() || hooks?.length !== 0 || !pack) return null;

  async function add(): Promise<Outcome> {
    const { added } = await write("POST", "/v1/packs/:name", { param: { name: STARTER } });
    return done(`Added ${counted(added.length, "rule")}`);
  }

  return (
    <Panel title="Guard your agents in one step">
      <p>
        <span class="strong">The starter pack.</span> {pack.summary} Its rules need no server, and you can edit or
        switch off each one.
      </p>
      <div class="row">
        <Button look="primary" icon="block" onClick={add}>
          Add the starter pack
        </Button>
      </div>
    </Panel>
  );
}
