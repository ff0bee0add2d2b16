import { groupBy, sum } from "../../model/collections.ts";
import { digest } from "../../model/digest.ts";
import { formatDuration } from "../../model/duration.ts";
import { type Node, ZONE_LABEL } from "../../model/node.ts";
import type { Pod } from "../../model/pod.ts";
import { GPU_RESOURCES } from "../../model/quantity.ts";
import type { Drain } from "../../model/state.ts";
import type { Draft } from "../draft.ts";
import type { NewDrain } from "../observation.ts";
import type { PoolStanding } from "../pools/orders.ts";
import type { Member } from "../pools/phase.ts";
import { type EvictionRules, type Keep, mustLeave, nodeBlocker, podKey } from "./blockers.ts";
import type { Ground } from "./ground.ts";
import { largestFirst } from "./moves.ts";

/** A node of ours that could be drained, if its pods have somewhere to go. */
export interface Candidate {
  node: Node;
  standing: PoolStanding;
  /** Unready or stalled. */
  isBroken: boolean;
  /** Empty, and bought for something that has been given up. */
  isSurplus: boolean;
  /** The pods that must leave it first. */
  pods: readonly Pod[];
  utilization: number;
  /** Names its timer. */
  key: string;
}

export function candidateOf(
  draft: Draft,
  standing: PoolStanding,
  { node, phase }: Member,
  all: readonly Pod[],
): Candidate {
  const pods = all.filter((pod) => mustLeave(pod, draft.nowMs));
  const { surplus } = draft.saved(standing.pool.id);
  const gpus = GPU_RESOURCES.filter((name) => node.allocatable[name]);
  const shares = (gpus.length > 0 ? gpus : ["cpu", "memory"]).map(
    (name) => sum(pods, ({ shape }) => shape.requests[name] ?? 0) / (node.allocatable[name] || 1),
  );
  return {
    node,
    standing,
    pods,
    isBroken: phase !== "usable",
    isSurplus: pods.length === 0 && node.createdAtMs >= (surplus?.sinceMs ?? Infinity) - 1000,
    utilization: Math.max(...shares),
    key: digest(node.uid, 10),
  };
}

export function drainOf({ node, standing, pods }: Candidate, cause: Drain["cause"]): NewDrain {
  return { uid: node.uid, pool: standing.pool.id, cause, pods: largestFirst(pods).map(podKey) };
}

/** Why no node may leave the pool. `resizing` passes by itself, so a drain that is under way waits it out. */
export function poolBlocker(draft: Draft, { pool, barred }: PoolStanding, isHealthy: boolean): Keep | undefined {
  if (barred) return barred;
  if (!draft.config.scaleDown.enabled) return { reason: "scale-down-off", detail: "scaleDown.enabled is false" };
  if (!isHealthy) return { reason: "cluster-unhealthy", detail: "too many nodes are unready to trust what we see" };
  if (pool.shrinkBarred) return pool.shrinkBarred;
  return draft.saved(pool.id).order && { reason: "resizing", detail: "its pool has nodes on order" };
}

/** Why the node is no candidate, whatever its pods. */
export function memberBlocker({ state, nowMs }: Draft, { node, instance, phase }: Member): Keep | undefined {
  if (phase === "leaving") return { reason: "leaving", detail: "it is being removed" };
  if (phase === "starting") return { reason: "starting", detail: "it is still starting" };
  if (!instance)
    return { reason: "unmatched", detail: "it matches no instance of its pool, so it cannot be removed by name" };
  if (instance.removalBarred) return instance.removalBarred;
  const spared = state.spared[node.name];
  if (spared && spared.untilMs > nowMs) {
    return {
      reason: "drain-undone",
      detail: `its drain was undone (${spared.why}), so it is left for ${formatDuration(spared.untilMs - nowMs)}`,
    };
  }
  return nodeBlocker(node);
}

/** The first reason that its pods give for keeping it. A pod that only wants to finish comes last. */
export function podBlocker({ node, pods }: Pick<Candidate, "node" | "pods">, rules: EvictionRules): Keep | undefined {
  const blockers = pods.flatMap((pod) => rules.blocker(pod, node) ?? []);
  return blockers.find(({ reason }) => reason !== "awaiting-completion") ?? blockers[0];
}

export function spentBudget({ pods }: Candidate, rules: EvictionRules): Keep | undefined {
  return pods.map((pod) => rules.spentBudget(pod)).find(Boolean);
}

/** What holds a candidate back for now, and will pass by itself. */
export function passingBlocker({ draft, rules }: Ground, candidate: Candidate): Keep | undefined {
  return poolBlocker(draft, candidate.standing, true) ?? podBlocker(candidate, rules) ?? spentBudget(candidate, rules);
}

export function utilizationBlocker({ node, standing, utilization, isBroken }: Candidate): Keep | undefined {
  const hasGpu = GPU_RESOURCES.some((name) => node.allocatable[name]);
  const threshold = hasGpu ? standing.gpuUtilizationThreshold : standing.utilizationThreshold;
  if (isBroken || threshold === undefined || utilization <= threshold) return undefined;
  return {
    reason: "utilization",
    detail: `it is ${Math.round(100 * utilization)}% used, above the threshold of ${Math.round(100 * threshold)}%`,
  };
}

/**
 * The order of leaving: broken nodes, then surplus, then fallback pools before preferred ones, then the dearest. Among like nodes,
 * those already counted as unneeded keep their place, and the fullest zone gives up its emptiest node.
 */
export function inOrderOfLeaving(
  candidates: readonly Candidate[],
  pools: readonly PoolStanding[],
  isTimed: (candidate: Candidate) => boolean,
): Candidate[] {
  const placeOf = (standing: PoolStanding, node: Node): string => `${standing.pricePerHour} ${node.labels[ZONE_LABEL]}`;
  const sizes = groupBy(
    pools.flatMap((standing) => standing.members.map(({ node }) => placeOf(standing, node))),
    (place) => place,
  );
  const ranked = [...groupBy(candidates, ({ standing, node }) => placeOf(standing, node))].flatMap(([place, alike]) =>
    alike
      .sort((a, b) => Number(isTimed(b)) - Number(isTimed(a)) || a.utilization - b.utilization)
      .map((candidate, index) => ({ ...candidate, zoneSize: (sizes.get(place)?.length ?? 0) - index })),
  );
  return ranked.sort(
    (a, b) =>
      Number(b.isBroken) - Number(a.isBroken) ||
      Number(b.isSurplus) - Number(a.isSurplus) ||
      a.standing.priority - b.standing.priority ||
      b.standing.pricePerHour - a.standing.pricePerHour ||
      Number(isTimed(b)) - Number(isTimed(a)) ||
      b.zoneSize - a.zoneSize ||
      a.utilization - b.utilization,
  );
}
