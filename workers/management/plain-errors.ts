import type * as z from "zod";

const TYPE_NAMES: Record<string, string> = {
  string: "a string",
  number: "a number",
  int: "a whole number",
  boolean: "true or false",
  array: "an array",
  object: "an object",
  record: "an object",
};

const UNITS: Record<string, string> = { string: "characters", array: "items" };

/** Words a schema's fault for people, where the schema has no message of its own. It never quotes a value. */
export const plainError: z.core.$ZodErrorMap = (issue) => {
  switch (issue.code) {
    case "invalid_type": {
      const type = TYPE_NAMES[issue.expected] ?? issue.expected;
      return issue.input === undefined ? `This is missing. Give ${type}` : `Expected ${type}`;
    }
    case "invalid_value":
      return `Expected ${issue.values.length > 1 ? "one of: " : ""}${issue.values.join(", ")}`;
    case "too_small":
      if (issue.minimum === 1 && issue.origin in UNITS) return "This cannot be empty";
      return bound(issue.inclusive ? "at least" : "more than", issue.minimum, issue.origin);
    case "too_big":
      return bound(issue.inclusive ? "at most" : "less than", issue.maximum, issue.origin);
    case "invalid_format":
      return issue.format === "datetime" ? "Expected a time such as 2026-01-31T09:00:00Z" : undefined;
    case "unrecognized_keys":
      return `There is no such field: ${issue.keys.map((key) => JSON.stringify(key)).join(", ")}`;
    default:
      return undefined;
  }
};

function bound(relation: string, limit: number | bigint, origin: string): string {
  return `Expected ${relation} ${limit} ${UNITS[origin] ?? ""}`.trimEnd();
}
