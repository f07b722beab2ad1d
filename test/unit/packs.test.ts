import { expect, it } from "vitest";
import { withPack } from "../../shared/core/packs/apply.ts";

const pack = (...rules) => ({ name: "p", summary: "", event: "PreToolUse", rules });
const [kept, dropped, unwanted, fresh, own] = ["kept", "dropped", "unwanted", "fresh", "own"].map((runs) => ({ runs }));

it("updates what the user left alone in a pack's hooks, and nothing else", () => {
  const first = pack(
    { name: "a", runs: "old", reason: "Old.", decision: "ask", except: [kept, dropped, unwanted] },
    { name: "gone", runs: "x", reason: "Gone." },
  );
  const [a, gone] = withPack([], first).hooks;
  const handler = { type: "rule", runs: "old", reason: "Mine.", except: [kept, dropped, own] };
  const edited = { ...a, name: "renamed", mode: "shadow", enabled: false, handler };

  const second = pack(
    { name: "a", runs: "new", reason: "New.", decision: "ask", except: [kept, unwanted, fresh] },
    { name: "b", runs: "y", reason: "Added." },
  );
  const { hooks, result } = withPack([edited, gone], second);

  expect(result).toEqual({ name: "p", added: ["p/b"], updated: ["renamed"], removed: ["p/gone"], unchanged: [] });
  expect(hooks[0]).toMatchObject({ id: a.id, name: "renamed", mode: "shadow", enabled: false });
  expect(hooks[0].handler).toEqual({ type: "rule", runs: "new", reason: "Mine.", except: [kept, own, fresh] });
  expect(withPack(hooks, second).hooks).toEqual(hooks);
});
