import type { VNode } from "preact";
import { useRoute } from "../lib/router.ts";
import { useList } from "../lib/use-resource.ts";
import { Options } from "./fields.tsx";
import { SelectFilter } from "./filters.tsx";

export function HookFilter({ name }: { name: string }): VNode {
  const { data: hooks = [] } = useList("/v1/hooks", { all: true });
  const chosen = useRoute().query[name];

  // A link can name a hook that is deleted, or that belongs to a device.
  const labels = {
    ...(chosen && { [chosen]: chosen }),
    ...Object.fromEntries(hooks.map((hook) => [hook.id, hook.name])),
  };
  return (
    <SelectFilter name={name} label="Hook">
      <Options labels={labels} />
    </SelectFilter>
  );
}
