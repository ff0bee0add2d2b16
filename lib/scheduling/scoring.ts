import type { Pod } from "../model/pod.ts";
import type { Host, Snapshot } from "./snapshot.ts";

/**
 * kube-scheduler's two default resource scores, for the emptiest node and the most evenly used, from the shares of a
 * node that a pod would leave free. Their sum comes to the scarcer share. One unit is 100 of the scheduler's points.
 */
export function resourceScore(cpuLeft: number, memoryLeft: number): number {
  return Math.min(cpuLeft, memoryLeft);
}

/** Its default spreading of one owner's pods over hosts, in the same unit. `most` is the fullest host's count. */
export function spreadScore(siblings: number, most: number): number {
  return (-2 * siblings) / (most + 2 / 3);
}

/** The node that kube-scheduler is likeliest to pick. Preferences, images and ties are beyond this forecast. */
export function likelyHost(snapshot: Snapshot, pod: Pod, hosts: Iterable<Host>): Host | undefined {
  const { cpu = 0, memory = 0 } = pod.shape.requests;
  let best: Host | undefined;
  let bestScore = -Infinity;
  for (const host of hosts) {
    const { allocatable } = host.node;
    const score = resourceScore(
      (host.freeCpu - cpu) / (allocatable.cpu ?? 1),
      (host.freeMemory - memory) / (allocatable.memory ?? 1),
    );
    if (score > bestScore && !snapshot.misfit(pod, host)) [best, bestScore] = [host, score];
  }
  return best;
}
