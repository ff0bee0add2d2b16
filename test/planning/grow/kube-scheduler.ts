import { minBy, sum } from "../../../lib/model/collections.ts";
import type { Node } from "../../../lib/model/node.ts";
import type { Pod } from "../../../lib/model/pod.ts";
import type { PaperCluster } from "./paper-cluster.ts";

/** A refusal costs a write to the pod's status, while binding happens in the background. */
const TRY_MS = { placed: 1, refused: 5 };

/**
 * kube-scheduler's defaults, for pods that ask for amounts only. It shares no code with the planner's forecast: it
 * has a queue and a clock, and scores in whole points.
 */
export function schedule(
  cluster: PaperCluster,
  queue: readonly Pod[],
  arrivals: readonly { atMs: number; join(): Node }[],
  random: () => number,
): Pod[] {
  const coming = arrivals.toSorted((a, b) => a.atMs - b.atMs);
  const active: Pod[] = [];
  const refused = [...queue];
  while (coming.length > 0 || active.length > 0) {
    if (active.length === 0) cluster.nowMs = Math.max(cluster.nowMs, coming[0].atMs);
    while (coming[0]?.atMs <= cluster.nowMs) {
      coming.shift()!.join();
      active.push(...refused.splice(0));
    }
    const pod = active.shift();
    if (!pod) continue;
    const node = bestNode(cluster, pod, random);
    if (node) cluster.bind(pod, node);
    else refused.push(pod);
    cluster.nowMs += node ? TRY_MS.placed : TRY_MS.refused;
  }
  return refused;
}

function bestNode({ nodes, podsByNode }: PaperCluster, pod: Pod, random: () => number): Node | undefined {
  const feasible = nodes.flatMap((node) => {
    const pods = [...podsByNode.get(node.name)!, pod];
    const [cpu, memory] = ["cpu", "memory"].map(
      (name) => sum(pods, ({ shape }) => shape.requests[name]) / node.allocatable[name],
    );
    const siblings = pods.filter(({ controller }) => controller?.uid === pod.controller?.uid).length - 1;
    return cpu > 1 || memory > 1 || pods.length > node.allocatable.pods ? [] : { node, cpu, memory, siblings };
  });
  // The default spread over hosts has a maxSkew of 3, and twice the weight of each other score.
  const crowding = (siblings: number) => Math.round(siblings * Math.log(feasible.length + 2) + 2);
  const all = feasible.map(({ siblings }) => crowding(siblings));
  const [least, most] = [Math.min(...all), Math.max(...all)];
  return minBy(feasible, ({ cpu, memory, siblings }) => {
    const leastAllocated = Math.floor(100 - 50 * (cpu + memory));
    const balanced = Math.floor(100 - 50 * Math.abs(cpu - memory));
    const spread = Math.floor((100 * (most + least - crowding(siblings))) / most);
    return -(leastAllocated + balanced + 2 * spread + random());
  })?.node;
}
