import { groupBy, sum } from "../../model/collections.ts";
import type { Pod } from "../../model/pod.ts";
import { addTo, type Draft } from "../draft.ts";
import type { PoolStanding } from "../pools/orders.ts";
import type { Group } from "./groups.ts";

/** The scheduler's longest backoff, with room to spare. */
const SCHEDULER_TURN_MS = 30_000;
const MOST_SHAPES = 2000;

/**
 * A purchase opens a round. Where its pods end up is the scheduler's choice, so those that seem left over while the
 * nodes are on their way are not bought for yet: that is decided once the scheduler has had its turn.
 */
export function splitByRound({ state }: Draft, pods: readonly Pod[]): { covered: Pod[]; fresh: Pod[] } {
  const oldestFirst = pods.toSorted((a, b) => a.createdAtMs - b.createdAtMs);
  const shapes = [...groupBy(oldestFirst, (pod) => pod.shape.key)].map(([key, alike]) => ({
    alike,
    count: state.round?.covered[key] ?? 0,
  }));
  return {
    covered: shapes.flatMap(({ alike, count }) => alike.slice(0, count)),
    fresh: shapes.flatMap(({ alike, count }) => alike.slice(count)),
  };
}

/** Whether the round still has nodes to wait for. `covered` are its pods, seated as far as they fit. */
export function isRoundOpen(draft: Draft, pools: readonly PoolStanding[], covered: readonly Group[]): boolean {
  const { round } = draft.state;
  if (!round || !covered.some((group) => group.seats.length > 0)) return false;
  if (covered.every((group) => group.left === 0)) return true;
  const arrivals = pools.flatMap(({ members }) =>
    members.flatMap(({ node, phase }) =>
      phase === "usable" && node.createdAtMs >= round.startedAtMs - 1000 ? node.readyChangedAtMs : [],
    ),
  );
  if (arrivals.length === 0) return true;
  draft.lookAgainIn(1000);
  // A straggler must not keep the rest waiting for its whole timeout.
  const firstAtMs = Math.min(...arrivals);
  return draft.nowMs < firstAtMs + Math.max(SCHEDULER_TURN_MS, (firstAtMs - round.startedAtMs) / 2);
}

/** Saves which pods are provided for: all of `waiting`, and those of `seated` that have a seat. */
export function saveRound(
  draft: Draft,
  isContinued: boolean,
  waiting: readonly Group[],
  seated: readonly Group[],
): void {
  const covered: Record<string, number> = {};
  for (const { pod, pods } of waiting) addTo(covered, pod.shape.key, pods.length);
  for (const { pod, seats } of seated) if (seats.length > 0) addTo(covered, pod.shape.key, seats.length);
  const counts = Object.values(covered);
  const startedAtMs = (isContinued && draft.state.round?.startedAtMs) || draft.nowMs;
  if (sum(counts, Number) > 0 && counts.length <= MOST_SHAPES) draft.state.round = { startedAtMs, covered };
  else delete draft.state.round;
}
