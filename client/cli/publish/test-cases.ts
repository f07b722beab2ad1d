import { readFileSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod";
import { findEvent, unknownEventMessage } from "../../../shared/core/formats/events.ts";
import { type Finding, findingsOf } from "../../../shared/protocol/errors.ts";
import { readJsoncFile } from "../../../shared/util/json/jsonc.ts";
import { isObject } from "../../../shared/util/json/raw.ts";
import { type PolicyFolder, refuseFaults } from "./folder.ts";

const EventNameSchema = z.string("Expected the name of an event").refine((name) => findEvent(name, "claude-code"), {
  error: ({ input }) => unknownEventMessage(String(input), "claude-code"),
});

const CaseSchema = z.strictObject({
  name: z.string().optional(),
  event: z.looseObject({ hook_event_name: EventNameSchema, cwd: z.string().optional() }),
  expect: z.enum(["deny", "block", "ask", "allow", "none"]),
  reason: z.string().optional(),
});
export type TestCase = z.infer<typeof CaseSchema> & { file: string; name: string };

/** A plugin may keep JSON for tests of its own there, and `others` are those files. */
export function readCases({ root, testFiles }: PolicyFolder): { cases: TestCase[]; others: string[] } {
  const cases: TestCase[] = [];
  const others: string[] = [];
  const faults: Finding[] = [];
  for (const file of testFiles) {
    // Without its zeros, a file saved as UTF-16 still shows what it is meant to be.
    const text = readFileSync(join(root, file), "utf8");
    const value = /"(?:expect|event)"/.test(text.replaceAll("\0", "")) ? readJsoncFile(file, text).value : [];
    const items = [value].flat();
    if (!items.some((item) => isObject(item) && ("expect" in item || isObject(item.event)))) {
      others.push(file);
      continue;
    }
    for (const [index, item] of items.entries()) {
      const { data, error } = CaseSchema.safeParse(item);
      const found = error ? findingsOf(error, Array.isArray(value) ? [index] : []) : [];
      faults.push(...found.map(({ path, message }) => ({ path: `${file} ${path}`.trim(), message })));
      if (data) cases.push({ ...data, file, name: data.name ?? `case ${index + 1}` });
    }
  }
  refuseFaults("tests/", faults);
  return { cases, others };
}
