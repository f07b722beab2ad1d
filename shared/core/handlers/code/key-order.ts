import { closingQuote } from "../../../util/json/scan.ts";

interface Member {
  key: string;
  text: string;
}

const NUMERIC_KEY = /"\d+"\s*:/;

/**
 * JavaScript moves keys such as "10" to the front of an object, in numerical order. This undoes that: an object of the
 * reply that has the same keys as such an object of the event gets them in the event's order.
 */
export function withKeyOrderOf(eventJson: string, replyJson: string): string {
  if (!NUMERIC_KEY.test(replyJson)) return replyJson;

  const orders = new Map<string, Map<string, number>>();
  arrangeObjects(eventJson, (members) => {
    if (members.some(({ key }) => /^\d+$/.test(key))) {
      orders.set(keysOf(members), new Map(members.map(({ key }, index) => [key, index])));
    }
    return [];
  });
  return arrangeObjects(replyJson, (members) => {
    const order = orders.get(keysOf(members));
    return order ? members.toSorted((a, b) => (order.get(a.key) ?? 0) - (order.get(b.key) ?? 0)) : members;
  });
}

function keysOf(members: readonly Member[]): string {
  return JSON.stringify(members.map(({ key }) => key).sort());
}

/** Writes valid JSON again, each object with the members that `arrange` returns for it. */
function arrangeObjects(json: string, arrange: (members: Member[]) => Member[]): string {
  const token = /["{}[\],]/g;
  const outer: (typeof current)[] = [];
  let current = { members: [] as Member[], key: undefined as string | undefined, text: "", arrays: 0 };
  let copied = 0;

  for (let hit = token.exec(json); hit; hit = token.exec(json)) {
    const [mark] = hit;
    if (mark === '"') {
      token.lastIndex = closingQuote(json, hit.index) + 1;
      current.key ??= JSON.parse(json.slice(hit.index, token.lastIndex));
    } else if (mark === "[" || mark === "]") {
      current.arrays += mark === "[" ? 1 : -1;
    } else if (mark === "{" || current.arrays === 0) {
      current.text += json.slice(copied, hit.index);
      copied = token.lastIndex;
      if (mark === "{") {
        outer.push(current);
        current = { members: [], key: undefined, text: "", arrays: 0 };
        continue;
      }

      const { members, key, text } = current;
      if (key !== undefined) members.push({ key, text });
      current = (mark === "}" && outer.pop()) || { members, key: undefined, text: "", arrays: 0 };
      if (mark === "}") {
        // Unlike `join`, this does not copy an inner object's text once for each level above it.
        const inside = arrange(members).reduce((all, member, index) => all + (index > 0 ? "," : "") + member.text, "");
        current.text += `{${inside}}`;
      }
    }
  }
  return current.text + json.slice(copied);
}
