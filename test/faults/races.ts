import type { Node } from "kubernetes-types/core/v1.d.ts";
import type { Call } from "../../lib/simulation/faults.ts";
import { isDraining } from "../../lib/simulation/invariants/ledger.ts";
import type { World } from "../../lib/simulation/world.ts";

const LASTS_MS = 20_000;

/** Gets in just ahead of a call, and says what it did; undefined if that is not the call that it waits for. */
type Race = (world: World, call: Call) => string | undefined;

/** The scheduler chose the node before it saw the taint. */
export function bindAsTaintLands(world: World, { method, url }: Call): string | undefined {
  const nodeName = method === "PATCH" ? /^\/api\/v1\/nodes\/(.+)/.exec(url.pathname)?.[1] : undefined;
  const node = nodeName && world.cluster.get<Node>("Node", nodeName);
  if (!node || isDraining(node)) return undefined;
  const name = `latecomer-${world.cluster.revision}`;
  world.addPod(name, { cpu: "10m", nodeName });
  world.clock.after(LASTS_MS, () => world.cluster.remove("Pod", `default/${name}`));
  return `${name} on ${nodeName}`;
}

function forbidAsEvictionLands(world: World, { url }: Call): string | undefined {
  const workload = /\/pods\/(web|jobs)-[^/]+\/eviction$/.exec(url.pathname)?.[1];
  if (!workload) return undefined;
  world.addBudget(workload, { maxUnavailable: 0 });
  world.clock.after(LASTS_MS, () => world.addBudget(workload, { maxUnavailable: 1 }));
  return `of ${workload}`;
}

/** These last an instant, so chance alone would hardly ever hit them. */
export const RACES: Record<string, Race> = {
  "pod bound as a drain begins": bindAsTaintLands,
  "budget tightened as a pod is evicted": forbidAsEvictionLands,
};
