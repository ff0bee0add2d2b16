// What a burst costs above the list price of its bare requests, once a model of kube-scheduler has placed every pod.
import { sum } from "../../lib/model/collections.ts";
import { type Burst, catalogue, MIXED, playBurst } from "../planning/grow/bursts.ts";
import { round } from "./figures.ts";

const SEEDS = Array.from({ length: 20 }, (_, index) => 101 + index);
const USUAL = { shapes: catalogue([4, 16], [2, 4, 8]), workload: MIXED, gapMs: 10 };
const dearerWhenLarge = (cpu, memoryGi) => (0.0125 * cpu + 0.0015 * memoryGi) * (1 + (cpu - 4) / 200);

const CASES: Record<string, Partial<Burst>> = {
  "6 shapes, 14 apps": {},
  "nodes arrive together": { gapMs: 1 },
  "nodes arrive seconds apart": { gapMs: 3000 },
  "15 shapes": { shapes: catalogue([2, 4, 8, 16, 32], [2, 4, 8]) },
  "2 shapes": { shapes: catalogue([8], [2, 8]) },
  "large nodes cost more per CPU": { shapes: catalogue([4, 8, 32], [2, 4, 8], dearerWhenLarge) },
  "small pods": { workload: { apps: 30, replicas: [10, 50], cpus: [0.1, 0.2, 0.25, 0.5], gibPerCpu: [1, 2, 4, 8] } },
  "large pods": { workload: { apps: 6, replicas: [5, 20], cpus: [2, 3, 4, 6, 7], gibPerCpu: [2, 4, 6] } },
  "memory-heavy pods": { workload: { ...MIXED, gibPerCpu: [4, 6, 8, 12] } },
  "60 apps": { workload: { ...MIXED, apps: 60 } },
  "a small burst": { workload: { ...MIXED, apps: 4, replicas: [2, 8] } },
};

function means(burst: Partial<Burst>, rounds: boolean) {
  const runs = SEEDS.map((seed) => playBurst({ ...USUAL, ...burst, seed, settings: { scaleUp: { rounds } } }));
  const mean = (figure) => sum(runs, (run) => run[figure]) / runs.length;
  return {
    waste: round(100 * mean("waste"), 1),
    purchases: round(mean("rounds"), 1),
    late: round(100 * mean("lateShare")),
  };
}

console.log(
  `Means of seeds ${SEEDS[0]} to ${SEEDS.at(-1)}. Late pods are those that the first purchase did not place.`,
);
console.table(
  Object.fromEntries(
    Object.entries(CASES).map(([name, burst]) => {
      const [on, off] = [means(burst, true), means(burst, false)];
      const row = {
        "waste, %": on.waste,
        purchases: on.purchases,
        "late, %": on.late,
        "rounds off: waste": off.waste,
        "off: purchases": off.purchases,
        "off: late": off.late,
      };
      return [name, row];
    }),
  ),
);
