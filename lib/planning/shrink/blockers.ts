import type { Config } from "../../config/schema.ts";
import { digest } from "../../model/digest.ts";
import { DRAIN_TAINT, type Node } from "../../model/node.ts";
import { type DisruptionBudget, type Pod, podName } from "../../model/pod.ts";
import type { KeepReason, Note } from "../../model/reasons.ts";
import { untoleratedTaint } from "../../scheduling/node-rules.ts";
import { isExpendable } from "../grow/demand.ts";
import { BudgetIndex } from "./budgets.ts";

export type Keep = Note<KeepReason>;

const PREFIX = "cluster-autoscaler.kubernetes.io";
const SAFE_TO_EVICT = `${PREFIX}/safe-to-evict`;
const SAFE_VOLUMES = `${SAFE_TO_EVICT}-local-volumes`;
const CONTROLLERS = ["ReplicaSet", "ReplicationController", "Job", "StatefulSet"];
/** A pod that is still there this long after its grace period has no kubelet left to remove it. */
const LINGER_MS = 30_000;

/** Stands for the pod in saved state. */
export function podKey({ uid }: Pod): string {
  return digest(uid, 6);
}

/** Whether it may be moved only by finishing. */
export function wantsToFinish({ annotations }: Pod): boolean {
  return annotations[SAFE_TO_EVICT] === "on-completion";
}

/** What the node itself says against its removal. */
export function nodeBlocker(node: Node): Keep | undefined {
  if (node.annotations[`${PREFIX}/scale-down-disabled`] === "true") {
    return { reason: "disabled-by-annotation", detail: `it is annotated ${PREFIX}/scale-down-disabled` };
  }
  return node.cordoned
    ? { reason: "cordoned", detail: "someone has cordoned it; uncordon it to let it go" }
    : undefined;
}

export function delaysDeletion({ annotations }: Node): boolean {
  return Object.keys(annotations).some((key) => key.startsWith(`delay-deletion.${PREFIX}/`));
}

/** DaemonSet pods are asked to stop last, unless their annotation says otherwise or there was no other pod. */
export function isEvictedDaemon({ role, annotations }: Pod, hadOtherPods: boolean): boolean {
  const wish = annotations[`${PREFIX}/enable-ds-eviction`];
  return role === "daemon" && (wish === undefined ? hadOtherPods : wish === "true");
}

/** Whether the node must be rid of the pod before it goes. */
export function mustLeave(pod: Pod, nowMs: number): boolean {
  return pod.role === "workload" && nowMs < (pod.deletesAtMs ?? Infinity) + LINGER_MS;
}

/** Says which pods may be evicted. */
export class EvictionRules {
  readonly #config: Config;
  readonly #nowMs: number;
  readonly #budgets: BudgetIndex;

  constructor(config: Config, budgets: readonly DisruptionBudget[], nowMs: number) {
    this.#config = config;
    this.#nowMs = nowMs;
    this.#budgets = new BudgetIndex(budgets);
  }

  budgetsOf(pod: Pod): DisruptionBudget[] {
    return this.#budgets.of(pod);
  }

  /** Why the pod pins its node, apart from a budget that is used up just now. */
  blocker(pod: Pod, node: Node): Keep | undefined {
    if (pod.role !== "workload" || pod.deletesAtMs !== undefined) return undefined;
    const keep = (reason: KeepReason, says: string): Keep => ({ reason, detail: `pod ${podName(pod)} ${says}` });
    const { scaleDown } = this.#config;
    const wish = pod.annotations[SAFE_TO_EVICT];
    const budgets = this.budgetsOf(pod);
    if (wish === "false") return keep("not-safe-to-evict", `is annotated ${SAFE_TO_EVICT}: "false"`);
    if (budgets.length > 1) {
      return keep(
        "disruption-budget",
        `is under budgets ${budgets.map(({ name }) => name).join(" and ")}, and Kubernetes evicts no pod that has two`,
      );
    }
    if (wantsToFinish(pod)) return keep("awaiting-completion", "has asked to finish first");
    if (isExpendable(pod, this.#config)) return undefined;
    if (pod.shape.unmodelled) return keep("unmodelled-pod", `might not fit elsewhere: ${pod.shape.unmodelled}`);
    if (wish === "true") return undefined;
    if (!CONTROLLERS.includes(pod.controller?.kind ?? "")) {
      return keep(
        "bare-pod",
        pod.controller
          ? `belongs to a ${pod.controller.kind}, which may not make it again`
          : "has no controller to make it again",
      );
    }
    const isOldEnough = this.#nowMs - pod.createdAtMs >= (scaleDown.evictSystemPodsAfter ?? Infinity);
    if (pod.shape.namespace === "kube-system" && budgets.length === 0 && !isOldEnough)
      return keep("system-pod", "has no disruption budget");
    const safe = pod.annotations[SAFE_VOLUMES]?.split(",");
    const volume = scaleDown.evictLocalStorage ? undefined : pod.localVolumes?.find((name) => !safe?.includes(name));
    if (volume !== undefined) return keep("local-storage", `keeps data on the node, in volume ${volume}`);
    const wouldReturn =
      pod.shape.tolerations.length > 0 &&
      !untoleratedTaint(pod.shape, { ...node, taints: [{ key: DRAIN_TAINT, effect: "NoSchedule" }] });
    return wouldReturn ? keep("tolerates-drain", "tolerates every taint, so it could be put straight back") : undefined;
  }

  /** The budget that lets the pod go no sooner than some other pod is back. Kubernetes has its own rules for unready pods. */
  spentBudget(pod: Pod): Keep | undefined {
    const spent =
      pod.ready && pod.deletesAtMs === undefined
        ? this.budgetsOf(pod).find((budget) => budget.disruptionsAllowed < 1)
        : undefined;
    return (
      spent && {
        reason: "disruption-budget",
        detail: `budget ${spent.namespace}/${spent.name} allows no disruption of pod ${podName(pod)}`,
      }
    );
  }
}
