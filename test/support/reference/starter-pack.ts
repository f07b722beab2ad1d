import { starter } from "../../../shared/core/packs/starter.ts";
import { listOf } from "../../../shared/protocol/rule.ts";
import { code, page } from "./markdown.ts";

export function starterPackPage() {
  return page(
    "The starter pack",
    `${starter.summary} \`hookyard packs add starter\` adds these [rules](rules.md), on ${starter.event}.`,
    ...starter.rules.flatMap(({ name, decision = "deny", reason, except, ...conditions }) => [
      `## ${starter.name}/${name}`,
      `**${decision === "ask" ? "Asks" : "Denies"}:** ${reason}`,
      [
        ...termsOf(conditions).map((term) => `- ${term}`),
        ...listOf(except).map((exception) => `- Except: ${termsOf(exception).join(", and ")}`),
      ].join("\n"),
    ]),
  );
}

function termsOf(conditions: object) {
  const quoted = (value) => (String(value).includes("`") ? code(`\` ${value} \``) : code(value));
  return Object.entries(conditions).map(([field, value]) => `${field} ${listOf(value).map(quoted).join(", ")}`);
}
