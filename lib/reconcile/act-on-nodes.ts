import { evict, setDrainTaint } from "../kubernetes/drain.ts";
import type { ClusterEvent } from "../kubernetes/events.ts";
import type { Pod } from "../model/pod.ts";
import type { NodeAction } from "../planning/actions.ts";
import { addTo, type Draft } from "../planning/draft.ts";
import { RESERVED } from "../planning/shrink/consolidation/following.ts";
import { messageOf } from "../platform/platform.ts";
import { type Cluster, log } from "./cluster.ts";

/** What came of one action. */
export interface Effect {
  takeIn?(draft: Draft): void;
  needsFallback?: boolean;
  events?: ClusterEvent[];
}

/** Whatever fails here is seen not to have happened, and tried again, by the next pass. */
export async function writeNode(cluster: Cluster, action: NodeAction, deadlineMs: number): Promise<Effect> {
  if (action.kind === "evict") return evictPods(cluster, action, deadlineMs);
  const { node, kind, detail } = action;
  const about = { kind: "Node" as const, name: node.name, uid: node.uid };
  try {
    await setDrainTaint(cluster.kube, node, kind === "taint", deadlineMs);
  } catch (error) {
    log(cluster, "warn", `Could not ${kind} ${node.name}: ${messageOf(error)}`, { node: node.name });
    return {};
  }
  if (action.reason === RESERVED) return { events: [{ about, reason: "Consolidation", message: detail }] };
  const event =
    kind === "taint"
      ? { about, reason: "ScaleDown", message: `draining for removal: ${action.reason}` }
      : { about, reason: "ScaleDownFailed", message: `the drain was undone: ${detail}`, isWarning: true };
  return { events: [event] };
}

async function evictPods(
  cluster: Cluster,
  { node, pods }: NodeAction & { kind: "evict" },
  deadlineMs: number,
): Promise<Effect> {
  const events: ClusterEvent[] = [];
  const tell = ({ name, uid, shape }: Pod, reason: string, message: string, isWarning = false): number =>
    events.push({ about: { kind: "Pod", namespace: shape.namespace, name, uid }, reason, message, isWarning });
  for (const pod of pods) {
    if (cluster.platform.clock.now() >= deadlineMs) break;
    try {
      if ((await evict(cluster.kube, pod, deadlineMs)) === "evicted")
        tell(pod, "ScaleDown", "deleting pod for node scale down");
    } catch (error) {
      log(cluster, "warn", `Could not evict a pod: ${messageOf(error)}`, { node: node.name });
      tell(pod, "ScaleDownFailed", `failed to delete pod for ScaleDown: ${messageOf(error)}`, true);
    }
  }
  const evicted = events.filter(({ isWarning }) => !isWarning).length;
  return {
    events,
    takeIn({ state, nowMs }) {
      const drain = state.drains[node.name];
      if (drain && evicted > 0) drain.progressAtMs = nowMs;
      addTo(state.counters.evictions, "succeeded", evicted);
      addTo(state.counters.evictions, "failed", events.length - evicted);
    },
  };
}
