import { hasDrainTaint, type Node } from "../../../model/node.ts";
import type { Pod } from "../../../model/pod.ts";
import type { Consolidation } from "../../../model/state.ts";
import type { Observation } from "../../observation.ts";
import { mustLeave, podKey } from "../blockers.ts";
import { type Scene, SCHEDULER_LAG_MS } from "../scene.ts";

/** Whether the pod's turn has come. Each yes is taken to be followed by its eviction. */
export type EvictionGate = (pod: Pod, node: Node, hasBudget: boolean) => boolean;

/**
 * The index of the wave whose pods are moving. The scheduler cannot be told where to put a pod, so it is left no bad
 * choice: a new node is opened only when the pods of the one before it have landed. A pod that lands on some other node
 * only leaves more room.
 */
export function currentWave(scene: Scene, { old, waves }: Consolidation, progressAtMs: number): number {
  const { draft, observation, places } = scene;
  const draining = old.filter((name) => draft.state.drains[name] && draft.state.drains[name].undoing === undefined);
  const pods = draining.flatMap((name) => observation.podsByNode.get(name) ?? []);
  const keys = new Set(pods.filter((pod) => mustLeave(pod, draft.nowMs)).map(podKey));
  const current = waves.findIndex((wave) => wave.pods.some((key) => keys.has(key)));
  if (current < 0) return waves.length;
  const next = places.get(waves[current]?.node ?? "")?.node;
  const isLanding = observation.unscheduled.some((pod) => pod.unschedulableSinceMs === undefined && !pod.gated);
  const mustWait = next && hasDrainTaint(next) && isLanding && !draft.isDue(progressAtMs + SCHEDULER_LAG_MS);
  return mustWait ? current - 1 : current;
}

/** Lets through the pods of the current wave, or after the last one all that are left. */
export function gateOf(observation: Observation, consolidation: Consolidation, current: number): EvictionGate {
  const { waves } = consolidation;
  const losing = workloadsInMotion(observation, consolidation);
  return (pod, node, hasBudget) => {
    if (current < waves.length && !waves[current]?.pods.includes(podKey(pod))) return false;
    if (hasBudget || !pod.controller) return true;
    // As in any drain, a workload with no budget loses the pods of one node at a time.
    if (!losing.has(pod.controller.uid)) losing.set(pod.controller.uid, node.name);
    return losing.get(pod.controller.uid) === node.name;
  };
}

/** By controller uid, the node that a pod is leaving, or the one where its successor is not ready yet. */
function workloadsInMotion(
  { podsByNode, unscheduled, nowMs }: Observation,
  { old, waves, startedAtMs }: Consolidation,
): Map<string | undefined, string | undefined> {
  const podsOn = (name = ""): readonly Pod[] => podsByNode.get(name) ?? [];
  const stopping = old.flatMap(podsOn).filter((pod) => pod.deletesAtMs !== undefined && mustLeave(pod, nowMs));
  const starting = [...unscheduled, ...waves.flatMap(({ node }) => podsOn(node))].filter(
    (pod) => !pod.ready && pod.createdAtMs >= startedAtMs,
  );
  return new Map([...stopping, ...starting].map((pod) => [pod.controller?.uid, pod.nodeName]));
}
