import type { Config } from "../../config/schema.ts";
import { sum } from "../../model/collections.ts";
import type { Node } from "../../model/node.ts";
import { formatQuantity } from "../../model/quantity.ts";
import { LIMIT_NAMES, MEASURES } from "../grow/budget.ts";
import { floorsOf } from "../holds.ts";
import type { Observation } from "../observation.ts";
import type { PoolStanding } from "../pools/orders.ts";
import type { Keep } from "./blockers.ts";

interface Margin {
  spare: number;
  keep: Keep;
}

interface ClusterMargin extends Margin {
  measure: (node: Node) => number;
}

/** How many more nodes may go before a pool's minimum, a hold on its size, or a cluster minimum is reached. */
export class Allowance {
  readonly #pools: Map<PoolStanding, Margin>;
  readonly #cluster: ClusterMargin[];

  private constructor(pools: Map<PoolStanding, Margin>, cluster: ClusterMargin[]) {
    this.#pools = pools;
    this.#cluster = cluster;
  }

  static of(observation: Observation, pools: readonly PoolStanding[], config: Config): Allowance {
    const floors = floorsOf(observation, pools, config);
    const margins = new Map<PoolStanding, Margin>();
    for (const standing of pools) {
      const holds = floors.flatMap(({ view, hold }) => (view === standing && hold.count > standing.min ? hold : []));
      const [hold] = holds.sort((a, b) => b.count - a.count);
      const keep: Keep = hold
        ? { reason: "held", detail: `hold ${hold.source}/${hold.key} keeps its pool at ${hold.count} nodes` }
        : { reason: "pool-minimum", detail: `its pool's minimum is ${standing.min}` };
      margins.set(standing, { spare: standing.target - standing.missing - (hold?.count ?? standing.min), keep });
    }
    const leaving = new Set(
      pools.flatMap(({ members }) => members.flatMap(({ node, phase }) => (phase === "leaving" ? node : []))),
    );
    const staying = observation.nodes.filter((node) => !node.deleting && !leaving.has(node));
    const cluster = LIMIT_NAMES.flatMap((name) => {
      const least = config.scaleDown.minimums[name];
      if (least === undefined) return [];
      const measure = (node: Node): number => MEASURES[name](node.capacity);
      const keep: Keep = {
        reason: "cluster-minimum",
        detail: `scaleDown.minimums.${name} is ${formatQuantity(least, name)}`,
      };
      return { spare: sum(staying, measure) - least, measure, keep };
    });
    return new Allowance(margins, cluster);
  }

  copy(): Allowance {
    const pools = new Map([...this.#pools].map(([standing, margin]) => [standing, { ...margin }]));
    return new Allowance(
      pools,
      this.#cluster.map((margin) => ({ ...margin })),
    );
  }

  refusal(standing: PoolStanding, node: Node): Keep | undefined {
    const pool = this.#pools.get(standing);
    if (pool && pool.spare < 1) return pool.keep;
    return this.#cluster.find(({ spare, measure }) => measure(node) > Math.max(spare, 0))?.keep;
  }

  take(standing: PoolStanding, node: Node): void {
    const pool = this.#pools.get(standing);
    if (pool) pool.spare--;
    for (const minimum of this.#cluster) minimum.spare -= minimum.measure(node);
  }
}
