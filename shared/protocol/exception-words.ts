import type { Conditions } from "./rule.ts";

const VERBS = { touches: "uses", reads: "reads", writes: "writes or deletes", deletes: "deletes" } as const;

/** What a proposed exception lets through, as a sentence. Its conditions are single values that stand for themselves. */
export function describeException(conditions: Conditions): string {
  const { runs, runsOutputOf, contains } = conditions;
  const plain = (pattern: unknown): string => `"${String(pattern).replace(/^\^|\\(.)|\$$/gs, "$1")}"`;
  const [use] = Object.entries(VERBS).flatMap(([field, verb]) => {
    const path = conditions[field as keyof typeof VERBS];
    return path === undefined ? [] : `${verb} ${plain(path)}`;
  });

  if (runsOutputOf) return `Running the output of "${runsOutputOf}", with any further arguments.`;
  if (runs && !contains) return `The command "${runs}", with any further arguments.`;
  if (runs && !String(contains).startsWith(`^${String(runs).split(" ")[0]}`)) {
    return `The command "${runs}", where its input is exactly ${plain(contains)}.`;
  }
  if (runs) return `Exactly the command ${plain(contains)}${use ? `, where it ${use}` : ""}.`;
  if (use) return contains ? `A tool, but no shell command, that ${use}.` : `Any tool or command that ${use}.`;
  return /^\^.*\$$/s.test(String(contains))
    ? `The line ${plain(contains)}.`
    : `Any line that holds ${plain(contains)}.`;
}
