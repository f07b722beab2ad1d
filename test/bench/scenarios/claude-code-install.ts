import { Machine } from "../../agents/support/machine.ts";
import { install } from "../../agents/support/setup.ts";
import { addedToStart, addedToTurn } from "../claude-code.ts";
import type { Scenario } from "../scenario.ts";

export default {
  title: "Time that the forwarders add in the real client, over no hooks at all",

  async setup(bench) {
    const machine = new Machine();
    await install(machine, await (await bench.gateway()).tenant());

    // The client's own cost for five http hooks, which no gateway can go below.
    const [floor, { url }] = [new Machine(), await bench.receiver()];
    const settings = machine.read(".claude/settings.json");
    floor.write(".claude/settings.json", settings.replace(/http:[^"]+/g, url));

    return {
      "added to a turn": addedToTurn(machine),
      "added by an empty endpoint": addedToTurn(floor),
      "noise in a turn": addedToTurn(new Machine()),
      "added to the start": addedToStart(machine),
    };
  },

  ratios: [{ metric: "p50Ms", of: "added to a turn", to: "noise in a turn", difference: true, atMost: 15 }],
} satisfies Scenario;
