import { MODEL_ALIASES } from "../../../shared/core/handlers/model/names.ts";
import { ConfigurableHandlerSchemas } from "../../../shared/protocol/handler.ts";
import { HookDefinitionSchema } from "../../../shared/protocol/hook.ts";
import { LiftedSchema } from "../../../shared/protocol/hook-input.ts";
import { code, page, table } from "./markdown.ts";
import { fieldTable } from "./schema.ts";

export function fieldsPage() {
  return page(
    "Hook and handler fields",
    "`hookyard hooks add` and `POST /v1/hooks` take these. [Handlers](handlers.md) says how each type behaves.",
    "## Hook",
    fieldTable(HookDefinitionSchema),
    `As in a settings file, a handler may hold ${code(...Object.keys(LiftedSchema.shape))}. They move up to the hook, and \`timeout\` is in seconds.`,
    ...ConfigurableHandlerSchemas.flatMap((schema) => [
      `## \`${schema.shape.type.value}\` handler`,
      fieldTable(schema),
    ]),
    "## Model aliases",
    table(
      ["Alias", "Model"],
      Array.from(MODEL_ALIASES, (names) => names.map((name) => code(name))),
    ),
  );
}
