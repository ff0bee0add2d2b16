// Processor time of one plan for a burst of pending pods over 50 pools, and of the next plan, with their nodes on order.
import { HOSTNAME_LABEL, ZONE_LABEL } from "../../lib/model/node.ts";
import { sum } from "../../lib/model/collections.ts";
import { listPrice } from "../../lib/planning/pools/settings.ts";
import { seededRandom } from "../../lib/simulation/network.ts";
import { catalogue } from "../planning/grow/bursts.ts";
import { PaperCluster } from "../planning/grow/paper-cluster.ts";

const SHAPES = catalogue([4, 8, 16, 32, 64], [2, 3, 4, 6, 8]).flatMap((shape, index) =>
  [index, index + 1].map((zone) => ({ ...shape, zone: `zone-${zone % 3}` })),
);

function apart(app: string) {
  const labelSelector = { matchLabels: { app } };
  return {
    topologySpreadConstraints: [
      { labelSelector, topologyKey: ZONE_LABEL, maxSkew: 1, whenUnsatisfiable: "DoNotSchedule" },
    ],
    affinity: {
      podAntiAffinity: {
        requiredDuringSchedulingIgnoredDuringExecution: [{ labelSelector, topologyKey: HOSTNAME_LABEL }],
      },
    },
  };
}

function measure(pods: number, shapes: number, rulesOf: (app: string) => object) {
  const random = seededRandom(1);
  const cluster = new PaperCluster(SHAPES);
  cluster.addDaemonSet("agent", { cpu: "200m", memory: "256Mi" });
  for (let index = 0; index < shapes; index++) {
    const millis = 100 + Math.floor(random() * 2900);
    const requests = { cpu: `${millis}m`, memory: `${Math.floor(millis * 1024 * 8 ** random())}Ki` };
    cluster.addWorkload(`app-${index}`, pods / shapes, { ...requests, ...rulesOf(`app-${index}`) });
  }
  const timed = () => {
    const before = process.cpuUsage();
    const plan = cluster.pass();
    const { user, system } = process.cpuUsage(before);
    cluster.nowMs += 2000;
    return { plan, ms: Math.round((user + system) / 1000) };
  };
  const [first, second] = [timed(), timed()];
  const bare = sum(cluster.waiting, ({ shape }) => listPrice(shape.requests));
  const cost = sum(second.plan.pools, ({ pool, pricePerHour }) => pool.target * pricePerHour);
  return {
    pods,
    shapes,
    "first plan, ms": first.ms,
    "next plan, ms": second.ms,
    nodes: sum(cluster.pools, ({ target }) => target),
    "cost / requests": Number((cost / bare).toFixed(2)),
    "resizes in next plan": second.plan.actions.length,
  };
}

const none = () => ({});
// The first row runs before anything is compiled, as in a function's cold start.
console.table([
  { rules: "none, cold", ...measure(10_000, 200, none) },
  { rules: "none", ...measure(1000, 20, none) },
  { rules: "none", ...measure(10_000, 200, none) },
  { rules: "none", ...measure(100_000, 2000, none) },
  { rules: "spread, anti-affinity", ...measure(1000, 20, apart) },
  { rules: "spread, anti-affinity", ...measure(10_000, 200, apart) },
  { rules: "none", ...measure(1000, 1000, none) },
  { rules: "none", ...measure(10_000, 10_000, none) },
]);
