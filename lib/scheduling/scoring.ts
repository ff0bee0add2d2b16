import type { Pod } from "../model/pod.ts";
import type { Host, Snapshot } from "./snapshot.ts";

/**
 * The node that kube-scheduler is likeliest to pick, by its two default resource scores: the emptiest, and the most
 * evenly used. Preferences, images and ties are beyond this, so it is a forecast and no more.
 */
export function likelyHost(snapshot: Snapshot, pod: Pod, hosts: Iterable<Host>): Host | undefined {
  const { cpu = 0, memory = 0 } = pod.shape.requests;
  let best: Host | undefined;
  let bestScore = -Infinity;
  for (const host of hosts) {
    const { allocatable } = host.node;
    const cpuLeft = (host.freeCpu - cpu) / (allocatable.cpu ?? 1);
    const memoryLeft = (host.freeMemory - memory) / (allocatable.memory ?? 1);
    const score = cpuLeft + memoryLeft - Math.abs(cpuLeft - memoryLeft);
    if (score > bestScore && !snapshot.misfit(pod, host)) [best, bestScore] = [host, score];
  }
  return best;
}
