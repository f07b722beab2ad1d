import { print, printTable } from "../../../client/base/output.ts";
import { startDistance } from "../../support/distance.ts";
import { commands } from "../interfaces/commands.ts";
import { pages } from "../interfaces/pages.ts";
import { routes } from "../interfaces/routes.ts";
import { LARGE, SMALL, stock } from "../interfaces/stock.ts";
import { quantile } from "../measure.ts";
import type { Survey } from "../scenario.ts";

const FAR = "large, 30 ms away";
/** The first turn also warms up. At a distance a row's time is mostly waiting, which varies little. */
const TURNS = ["small", "large", "small", "large"];

/** By row, the least time in each place. */
type Times = Map<string, Record<string, number>>;

export default {
  title: "Every route, command and console page: its least time in ms, on a small tenant and on a large one",

  async run(bench) {
    const gateway = await bench.gateway();
    const [small, large] = [await stock(bench, gateway, SMALL), await stock(bench, gateway, LARGE)];
    const distance = await startDistance(gateway.url);
    bench.defer(distance.close);
    const places = {
      small: { ...small, url: gateway.url },
      large: { ...large, url: gateway.url },
      [FAR]: { ...large, url: distance.url },
    };

    for (const [name, { floor, isTimedFromAfar, tour, everything }] of Object.entries({ routes, commands, pages })) {
      const times: Times = new Map();
      for (const place of isTimedFromAfar ? [...TURNS, FAR] : TURNS) {
        const record = (row: string, ms: number) =>
          times.set(row, { ...times.get(row), [place]: Math.min(ms, times.get(row)?.[place] ?? ms) });
        await tour({ ...places[place], bench, record });
      }
      printTimes(name, floor, times);

      const toured = new Set([...times.keys()].map((row) => row.replace(/,.*/, "")));
      const missing = new Set((await everything(small)).filter((each) => !toured.has(each)));
      if (missing.size > 0) throw new Error(`These ${name} have no row: ${[...missing].join(", ")}`);
    }
  },
} satisfies Survey;

/** The floor, the median, and then every row from the slowest down. */
function printTimes(name: string, floor: string, times: Times) {
  const places = Object.keys(times.get(floor));
  const median = (place: string) =>
    quantile(
      Array.from(times.values(), (row) => row[place]),
      0.5,
    );
  const rows = [
    [`The floor: ${floor}`, times.get(floor)],
    [`The median of ${times.size}`, Object.fromEntries(places.map((place) => [place, median(place)]))],
    ...[...times].sort(([, a], [, b]) => b.large - a.large),
  ];
  const columns = places.map((place) => [place, ([, ms]) => ms[place].toFixed(ms[place] < 10 ? 1 : 0)]);
  printTable(rows, { [name]: ([row]) => row, ...Object.fromEntries(columns) });
  print("");
}
