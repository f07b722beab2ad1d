import * as z from "zod";
import { code, described, table } from "./markdown.ts";

/** A table of an object's fields, with the descriptions that the OpenAPI document has too. */
export function fieldTable(schema: z.ZodType) {
  return table(["Field", "Type", "Meaning"], rowsOf(z.toJSONSchema(schema, { io: "input" })));
}

function rowsOf({ properties, required = [] }, prefix = ""): string[][] {
  return Object.entries(properties).flatMap(([name, field]) => {
    // A handler's `type` is its heading.
    if (field.const !== undefined) return [];
    const members = field.properties ? rowsOf(field, `${prefix}${name}.`) : [];
    if (members.length > 0 && !field.description) return members;
    const fallback = field.default === undefined ? "" : ` (default ${code(field.default)})`;
    const type = typeOf(field) + (required.includes(name) ? " (required)" : fallback);
    return [[code(prefix + name), type, described(prefix + name, field.description)], ...members];
  });
}

function typeOf(field): string {
  const choices = field.anyOf ?? field.oneOf;
  if (choices) {
    const [one, list] = choices.map(typeOf);
    return list === `list of ${one}` ? `${one}, or a list` : [...new Set(choices.map(typeOf))].join(" or ");
  }
  if (field.const !== undefined) return code(field.const);
  if (field.enum) return code(...field.enum);
  if (field.type === "array") return `list of ${typeOf(field.items)}`;

  const most = field.maximum < Number.MAX_SAFE_INTEGER ? field.maximum : field.maxLength;
  const bound = most === undefined ? "" : ` up to ${most.toLocaleString("en")}${field.maxLength ? " characters" : ""}`;
  return (field.type === "string" ? "text" : field.type) + bound;
}
