import { DRAIN_TAINT } from "../lib/model/node.ts";
import { POOL_KINDS } from "../lib/model/pool.ts";
import type { World } from "../lib/simulation/world.ts";
import { preview } from "../lib/reconcile/preview.ts";

export const seconds = (count: number) => count * 1000;
export const minutes = (count: number) => count * 60_000;
export const KINDS = [...POOL_KINDS];

export const nodeNames = (world: World, pool?: World["pools"][number]) =>
  world.nodes(pool).map(({ metadata }) => metadata.name);

export const tainted = (world: World) =>
  world
    .nodes()
    .flatMap(({ metadata, spec }) => (spec?.taints?.some(({ key }) => key === DRAIN_TAINT) ? metadata.name : []));

export const evictions = (world: World) => world.calls(/^POST .*\/eviction/);

/** Why each node stays, by name. */
export async function verdicts(world: World) {
  const { nodes } = await world.command(preview);
  return Object.fromEntries(nodes.map(({ node, reason }) => [node, reason]));
}
