// What a half-empty cluster costs once it has stopped shrinking, and the processor time of one scan's survey.
// Both run the planner alone, with a model of kube-scheduler and no API in between.
import { sum } from "../../lib/model/collections.ts";
import { listPrice } from "../../lib/planning/pools/settings.ts";
import { seededRandom } from "../../lib/simulation/network.ts";
import { catalogue } from "../planning/grow/bursts.ts";
import { ShrinkingCluster } from "../planning/shrinking-cluster.ts";
import { median, round } from "./figures.ts";

const SEEDS = Number(process.env.SEEDS ?? 10);
const OLD = { cpu: 8, memoryGi: 32 };
const SMALL_PODS = { apps: 6, cpus: [0.5, 1], memoryOf: (pick) => pick([1, 2, 4]) };
const MIXED_PODS = {
  apps: 14,
  cpus: [0.25, 0.5, 0.5, 1, 1, 1.5, 2, 3],
  memoryOf: (pick, cpu) => cpu * pick([1, 2, 4]),
};
const CASES = {
  "small pods, 6 shapes": { ...SMALL_PODS, nodes: 24, shapes: catalogue([4, 16], [2, 4, 8]) },
  "mixed pods, 6 shapes": { ...MIXED_PODS, nodes: 24, shapes: catalogue([4, 16], [2, 4, 8]) },
  "mixed pods, 15 shapes": { ...MIXED_PODS, nodes: 24, shapes: catalogue([2, 4, 8, 16, 32], [2, 4, 8]) },
  "mixed pods, large shapes": { ...MIXED_PODS, nodes: 24, shapes: catalogue([32, 64], [2, 4]) },
  "mixed pods, 60 nodes": { ...MIXED_PODS, nodes: 60, shapes: catalogue([4, 16], [2, 4, 8]) },
};

/** Nodes are 25 to 70% full, and every app has a budget of three pods. */
function shrink(
  { apps, cpus, memoryOf, nodes, shapes }: (typeof CASES)["mixed pods, 6 shapes"],
  seed: number,
  replace: boolean,
) {
  const random = seededRandom(seed);
  const pick = (items) => items[Math.floor(random() * items.length)];
  const cluster = new ShrinkingCluster([OLD, ...shapes], { replace, unneededTime: "5s", delayAfterAdd: "5s" }, random);
  const templates = Array.from({ length: apps }, (_, index) => {
    const cpu = pick(cpus);
    return cluster.addApp(`app-${index}`, { cpu, memory: `${memoryOf(pick, cpu) * 1024}Mi` }, 3);
  });
  for (let index = 0; index < nodes; index++) {
    const node = cluster.addOldNode();
    for (let used = 0, goal = 2000 + random() * 3000; used < goal;)
      used += cluster.run(pick(templates), node).shape.requests.cpu;
  }
  const pods = [...cluster.podsByNode.values()].flat();
  const bare = sum(pods, ({ shape }) => listPrice(shape.requests));
  const { cost, evictions, undone } = cluster.settle();
  return { waste: cost / bare - 1, moves: evictions / pods.length, undone };
}

/** Thirty pods on each node, of apps of 50 that each have requests of their own. */
function timeSurvey(nodes: number, fullness: number, replace: boolean) {
  const random = seededRandom(1);
  const shapes = [{ cpu: 32, memoryGi: 128 }, ...catalogue([4, 8, 16, 32, 64], [2, 3, 4, 6, 8])];
  const cluster = new ShrinkingCluster(shapes, { replace, unneededTime: "0s" }, random);
  const templates = Array.from({ length: (nodes * 30) / 50 }, (_, index) => {
    const millis = Math.floor(fullness * (32_000 / 30) * (0.97 + 0.06 * random()));
    return cluster.addApp(
      `app-${index}`,
      { cpu: `${millis}m`, memory: `${Math.floor(millis * (1 + 3 * random()))}Mi` },
      1,
    );
  });
  for (let index = 0; index < nodes; index++) {
    const node = cluster.addOldNode();
    for (let pod = 0; pod < 30; pod++) cluster.run(templates[Math.floor(random() * templates.length)], node);
  }
  const before = process.cpuUsage();
  cluster.scan();
  const { user, system } = process.cpuUsage(before);
  return Math.round((user + system) / 1000);
}

console.log(`Cost above the bare requests, over seeds 1 to ${SEEDS}`);
console.table(
  Object.entries(CASES).flatMap(([name, setting]) =>
    [false, true].map((replace) => {
      const runs = Array.from({ length: SEEDS }, (_, index) => shrink(setting, index + 1, replace));
      return {
        cluster: name,
        replace,
        "mean, %": round((100 * sum(runs, ({ waste }) => waste)) / SEEDS, 1),
        "worst, %": round(100 * Math.max(...runs.map(({ waste }) => waste)), 1),
        "moves per pod": round(sum(runs, ({ moves }) => moves) / SEEDS, 2),
        "drains undone": sum(runs, ({ undone }) => undone),
      };
    }),
  ),
);

console.log("Processor time of one survey, ms, median of three");
timeSurvey(500, 0.5, true);
console.table(
  [0.5, 0.95].flatMap((fullness) =>
    [false, true].map((replace) => {
      const [small, large] = [500, 5000].map((nodes) =>
        median([1, 2, 3].map(() => timeSurvey(nodes, fullness, replace))),
      );
      return { fullness, replace, "500 nodes": small, "5,000 nodes": large, ratio: round(large / small, 1) };
    }),
  ),
);
