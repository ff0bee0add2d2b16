import { formatDuration, parseDuration } from "../../model/duration.ts";
import type { Pod } from "../../model/pod.ts";
import type { Note, PodReason } from "../../model/reasons.ts";
import { consumedRequest } from "../../model/request.ts";
import type { Config } from "../../config/schema.ts";

const DELAY_ANNOTATION = "cluster-autoscaler.kubernetes.io/pod-scale-up-delay";

export function isExpendable(pod: Pod, { scaleUp }: Config): boolean {
  return pod.shape.priority < scaleUp.expendablePriority;
}

/** Why an unscheduled pod asks for no node, and until when if that will pass. Undefined for a pod that asks. */
export function excuseOf(
  pod: Pod,
  config: Config,
  nowMs: number,
): (Note<PodReason> & { untilMs?: number }) | undefined {
  if (pod.gated) return { reason: "gated", detail: "it has scheduling gates" };
  if (pod.unschedulableSinceMs === undefined)
    return { reason: "not-yet-tried", detail: "no scheduler has given up on it" };
  if (pod.nominatedNodeName) return { reason: "nominated", detail: "the scheduler is making room for it on a node" };
  if (pod.role !== "workload")
    return { reason: "daemon-pod", detail: "it belongs on one node, so a new node would not help" };
  if (isExpendable(pod, config)) {
    return {
      reason: "expendable",
      detail: `its priority is below scaleUp.expendablePriority (${config.scaleUp.expendablePriority})`,
    };
  }
  const request = consumedRequest(pod);
  if (request) return { reason: "provisioning-request", detail: `it waits for ProvisioningRequest ${request}` };
  if (pod.shape.unmodelled) return { reason: "unmodelled", detail: pod.shape.unmodelled };
  const delayMs = Math.max(config.scaleUp.podDelay, parseDuration(pod.annotations[DELAY_ANNOTATION] ?? "") ?? 0);
  const untilMs = pod.createdAtMs + delayMs;
  if (delayMs > 0 && untilMs > nowMs)
    return { reason: "scale-up-delay", detail: `it is not yet ${formatDuration(delayMs)} old`, untilMs };
  return undefined;
}

/** The pods that ask for a node. */
export function askingPods(unscheduled: readonly Pod[], config: Config, nowMs: number): Pod[] {
  return unscheduled.filter((pod) => pod.deletesAtMs === undefined && !excuseOf(pod, config, nowMs));
}
