import type { Node, Taint } from "../../model/node.ts";
import type { PoolMemory } from "../../model/state.ts";
import { type Expectation, isLastingTaint, sameTaint } from "./phase.ts";

/**
 * Tells the taints that a pool's nodes are born with from those that someone put on by hand. Mistaking the first costs
 * a node; mistaking the second could keep the pool from ever growing again, with no new node to correct it.
 */
export function learnTaints(
  newest: Node,
  samples: readonly Node[],
  memory: PoolMemory,
  expected: Expectation,
): { taints: Taint[]; doubtedTaints: string[] } {
  const isOn = (taints: readonly Taint[] | undefined, taint: Taint): boolean =>
    taints?.some((other) => sameTaint(taint, other)) ?? false;
  const isExpected = (taint: Taint): boolean => isOn(expected.template?.taints, taint);
  const isNewcomer = newest.uid !== memory.newestUid;
  const isYoung = expected.nowMs - newest.createdAtMs < expected.startupTimeoutMs;
  const mayTeach = (isNewcomer && isYoung) || (!memory.template && samples.length > 1);
  const taints = newest.taints.filter(
    (taint) =>
      isLastingTaint(taint, expected.startupTaints) &&
      samples.every((node) => isOn(node.taints, taint)) &&
      (mayTeach || isExpected(taint)),
  );
  // Only a second node that had it from its start shows that the pool gives it.
  const isDoubted = (taint: Taint): boolean =>
    isExpected(taint)
      ? !(isNewcomer && isYoung) && memory.doubtedTaints?.includes(taint.key) === true
      : samples.length === 1 || !isYoung;
  return { taints, doubtedTaints: taints.filter(isDoubted).map(({ key }) => key) };
}
