import { ConfigurableHandlerSchemas } from "../../../shared/protocol/handler.ts";
import { HookDefinitionSchema } from "../../../shared/protocol/hook.ts";
import { page } from "./markdown.ts";
import { fieldTable } from "./schema.ts";

export function fieldsPage() {
  return page(
    "Hook and handler fields",
    "`hookyard hooks add` and `POST /v1/hooks` take these. [Handlers](handlers.md) says how each type behaves.",
    "## Hook",
    fieldTable(HookDefinitionSchema),
    ...ConfigurableHandlerSchemas.flatMap((schema) => [
      `## \`${schema.shape.type.value}\` handler`,
      fieldTable(schema),
    ]),
  );
}
