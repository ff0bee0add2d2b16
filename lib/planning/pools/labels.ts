import { type Node, ZONE_LABEL } from "../../model/node.ts";
import type { Labels } from "../../model/selector.ts";
import type { PoolMemory } from "../../model/state.ts";
import { type Expectation, SETTLING_MS } from "./phase.ts";

/** Stands in for a node's uid once a second node has lacked the label too. */
const CONFIRMED = "";

/** The labels that all the nodes have, less those that name one node or one of several zones. */
export function commonLabels(nodes: readonly Node[], zones: readonly string[] | undefined): Labels {
  const [first] = nodes;
  const isCommon = ([key, value]: [string, string]): boolean =>
    value !== first?.name && !zones?.includes(value) && nodes.every((node) => node.labels[key] === value);
  return Object.fromEntries(Object.entries(first?.labels ?? {}).filter(isCommon));
}

/**
 * The labels that we expected of a new node and did not get, with that node's uid. Without this, a label that someone
 * put on the old nodes would be learned again, and bought for again, each time the useless new ones had gone.
 */
export function lackedLabels(
  samples: readonly Node[],
  memory: PoolMemory,
  expected: Expectation,
): Record<string, string> {
  const lacked = new Map(Object.entries(memory.lackedLabels ?? {}));
  const keys = new Set([
    ...Object.keys({ ...expected.declared?.labels, ...expected.template?.labels }),
    ...lacked.keys(),
  ]);
  const justSettled = samples.filter((node) => Math.floor((expected.nowMs - node.createdAtMs) / SETTLING_MS) === 1);
  for (const key of justSettled.length > 0 ? keys : []) {
    const without = justSettled.filter((node) => !Object.hasOwn(node.labels, key));
    const witnesses = new Set([...without.map(({ uid }) => uid), lacked.get(key) ?? without[0]?.uid]);
    if (without.length < justSettled.length) lacked.delete(key);
    else lacked.set(key, witnesses.size > 1 ? CONFIRMED : (without[0]?.uid ?? CONFIRMED));
  }
  return Object.fromEntries(lacked);
}

/** What the provider declares stands until new nodes disprove it: one while it is there, or two for good. */
export function expectedLabels(
  { template, lackedLabels: lacked = {} }: PoolMemory,
  declared: Labels,
  samples: readonly Node[],
): Labels {
  const isDisproved = (key: string): boolean =>
    Object.hasOwn(lacked, key) &&
    (!Object.hasOwn(declared, key) || lacked[key] === CONFIRMED || samples.some(({ uid }) => uid === lacked[key]));
  const isPerNode = (key: string): boolean => key === ZONE_LABEL && template?.zones !== undefined;
  return Object.fromEntries(
    Object.entries({ ...declared, ...template?.labels }).filter(([key]) => !isDisproved(key) && !isPerNode(key)),
  );
}
