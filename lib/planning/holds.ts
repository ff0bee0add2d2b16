import { matchesPool } from "../config/match.ts";
import type { Config } from "../config/schema.ts";
import { groupBy, sum } from "../model/collections.ts";
import type { NodeHold, PodHold } from "../model/hold.ts";
import type { Pod } from "../model/pod.ts";
import { matchesSelector } from "../scheduling/selectors.ts";
import { isExpendable } from "./grow/demand.ts";
import { copies, type Group } from "./grow/groups.ts";
import type { Observation } from "./observation.ts";
import type { PoolView } from "./pools/view.ts";

export interface Floor {
  hold: NodeHold;
  /** Absent when the hold names no pool that we can see. */
  view?: PoolView;
}

/** The holds on pools' sizes, headroom by percentage among them. */
export function floorsOf(observation: Observation, pools: readonly PoolView[], config: Config): Floor[] {
  const held = observation.holds.flatMap((hold) => {
    if (hold.kind !== "nodes") return [];
    return {
      hold,
      view: pools.find(({ pool }) => pool.id === hold.pool) ?? pools.find(({ pool }) => pool.name === hold.pool),
    };
  });
  const spare = config.headroom.flatMap((entry, index): Floor[] => {
    if (!("percent" in entry)) return [];
    const hold = {
      kind: "nodes",
      source: "headroom",
      key: `headroom-${index + 1}`,
      sinceMs: 0,
      pool: entry.pool,
      count: 0,
    } as const;
    const floors = pools
      .filter(({ pool }) => matchesPool(entry.pool, pool))
      .map((view) => {
        const count = Math.ceil(loadOf(view, observation, config) * (1 + entry.percent / 100) - 1e-9);
        return { view, hold: { ...hold, pool: view.pool.name, count } };
      });
    return floors.length > 0 ? floors : [{ hold }];
  });
  return [...held, ...spare];
}

/** How many nodes' worth of work the pool carries, by whichever resource it uses most. */
function loadOf({ members }: PoolView, { podsByNode }: Observation, config: Config): number {
  const loadIn = (resource: string): number =>
    sum(members, ({ node }) => {
      const pods = (podsByNode.get(node.name) ?? []).filter(
        (pod) => pod.deletesAtMs === undefined && !isExpendable(pod, config),
      );
      const used = (isWork: boolean): number =>
        sum(pods, ({ role, shape }) => ((role === "workload") === isWork && shape.requests[resource]) || 0);
      const offered = (node.allocatable[resource] ?? 0) - used(false);
      return offered > 0 ? used(true) / offered : 0;
    });
  return Math.max(0, ...Object.keys(members[0]?.node.allocatable ?? {}).map(loadIn));
}

/** What each hold on pods still asks for: its count, less the pods that have come to use it. */
export function heldPods(observation: Observation): { hold: PodHold; groups: Group[] }[] {
  const holds = observation.holds.filter((hold) => hold.kind === "pods").sort((a, b) => a.sinceMs - b.sinceMs);
  const selecting = groupBy(
    holds.filter((hold) => hold.consumers),
    (hold) => JSON.stringify([hold.pod.shape.namespace, hold.consumers]),
  );
  const pods = selecting.size > 0 ? [...observation.podsByNode.values(), observation.unscheduled].flat() : [];
  const counted = new Set<Pod>();
  const consumed = new Map<PodHold, number>();
  for (const alike of selecting.values()) {
    const [{ pod: held, consumers }] = alike;
    const matching = pods.filter(
      (pod) =>
        pod.shape.namespace === held.shape.namespace &&
        pod.deletesAtMs === undefined &&
        !counted.has(pod) &&
        matchesSelector(consumers, pod.labels),
    );
    for (const hold of alike) {
      const own = matching.splice(0, hold.count);
      for (const pod of own) counted.add(pod);
      consumed.set(hold, own.length);
    }
  }
  return holds.map((hold) => ({
    hold,
    groups: copies({ ...hold.pod, createdAtMs: hold.sinceMs }, hold.count - (consumed.get(hold) ?? 0)),
  }));
}
