import type { Node } from "../../model/node.ts";
import type { Instance, Pool } from "../../model/pool.ts";

export interface Match {
  node: Node;
  /** Absent for a node that only its labels tie to the pool. Such a node is never removed. */
  instance?: Instance;
}

/** Each pool's nodes, by pool id: by provider id first, then by annotation, by name, and last by labels. */
export function matchNodes(pools: readonly Pool[], nodes: readonly Node[]): Map<string, Match[]> {
  const byProviderId = new Map<string, [Pool, Instance]>();
  const byName = new Map<string, [Pool, Instance]>();
  const byAnnotation = new Map<string, [Pool, Instance]>();
  const annotations = new Set(pools.flatMap((pool) => pool.nodeHints?.instanceAnnotation ?? []));
  for (const pool of pools) {
    for (const instance of pool.instances) {
      for (const id of instance.providerIds) byProviderId.set(id, [pool, instance]);
      if (instance.nodeName) byName.set(instance.nodeName, [pool, instance]);
      if (pool.nodeHints?.instanceAnnotation) byAnnotation.set(instance.id, [pool, instance]);
    }
  }

  const matches = new Map<string, Match[]>(pools.map((pool) => [pool.id, []]));
  const taken = new Set<Instance>();
  const claim = (node: Node, found: [Pool, Instance] | undefined): boolean => {
    if (!found || taken.has(found[1])) return false;
    taken.add(found[1]);
    matches.get(found[0].id)?.push({ node, instance: found[1] });
    return true;
  };
  // An instance that joined again under a new name leaves its old Node behind, so ready nodes choose first.
  const unmatched = nodes
    .toSorted((a, b) => Number(b.ready) - Number(a.ready))
    .filter((node) => !claim(node, byProviderId.get(node.providerId ?? "")))
    .filter((node) => ![...annotations].some((key) => claim(node, byAnnotation.get(node.annotations[key] ?? ""))))
    .filter((node) => !claim(node, byName.get(node.name)));
  for (const node of unmatched) {
    const pool = pools.find(({ nodeHints }) => {
      const labels = Object.entries(nodeHints?.memberLabels ?? {});
      return labels.length > 0 && labels.every(([key, value]) => node.labels[key] === value);
    });
    if (pool) matches.get(pool.id)?.push({ node });
  }
  return matches;
}
