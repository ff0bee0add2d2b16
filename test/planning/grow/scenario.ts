import { MINUTE_MS } from "../../../lib/model/duration.ts";
import { ZONE_LABEL } from "../../../lib/model/node.ts";
import type { World } from "../../../lib/simulation/world.ts";

/** The targets once every pod runs and another minute's pass has had its chance to buy more. */
export async function grown(world: World, withinMs = 5 * MINUTE_MS) {
  await world.runFor(1000);
  await world.runUntil(() => world.pending() === 0, withinMs);
  await world.runFor(MINUTE_MS);
  return world.targets();
}

/** How many pods wait for each reason. */
export function reasons(world: World) {
  const counts: Record<string, number> = {};
  for (const { reason, count } of world.status?.report.pending ?? []) counts[reason] = (counts[reason] ?? 0) + count;
  return counts;
}

export function spreadOverZones(app: string) {
  const rule = { topologyKey: ZONE_LABEL, maxSkew: 1, whenUnsatisfiable: "DoNotSchedule" };
  return { topologySpreadConstraints: [{ ...rule, labelSelector: { matchLabels: { app } } }] };
}
