import type { Pod } from "kubernetes-types/core/v1.d.ts";
import type { Eviction, PodDisruptionBudget } from "kubernetes-types/policy/v1.d.ts";
import { ApiError, keyOf, type Stored } from "./object.ts";
import { selects } from "./selectors.ts";
import { checkPreconditions, type ObjectStore } from "./store.ts";

export function isReady(object: { status?: { conditions?: { type: string; status: string }[] } }): boolean {
  return object.status?.conditions?.some(({ type, status }) => type === "Ready" && status === "True") ?? false;
}

export function evict(store: ObjectStore, pod: Stored<Pod>, { deleteOptions }: Eviction): void {
  checkPreconditions(pod, deleteOptions?.preconditions);
  if (pod.status?.phase === "Running" && !pod.metadata.deletionTimestamp) spendBudget(store, pod);
  store.terminate("Pod", keyOf(pod), deleteOptions?.gracePeriodSeconds);
}

function spendBudget(store: ObjectStore, pod: Stored<Pod>): void {
  const [budget, second] = store
    .list<PodDisruptionBudget>("PodDisruptionBudget", pod.metadata.namespace)
    .filter(({ spec }) => selects(spec?.selector, pod));
  if (!budget) return;
  if (second) {
    const message = "This pod has more than one PodDisruptionBudget, which the eviction subresource does not support.";
    throw new ApiError(500, "InternalError", message);
  }
  const { disruptionsAllowed = 0, currentHealthy = 0, desiredHealthy = 0 } = budget.status ?? {};
  const isWhole = desiredHealthy > 0 && currentHealthy >= desiredHealthy;
  if (!isReady(pod) && (isWhole || budget.spec?.unhealthyPodEvictionPolicy === "AlwaysAllow")) return;
  if (disruptionsAllowed <= 0) {
    const cause = { reason: "DisruptionBudget", message: `The disruption budget ${budget.metadata.name} allows none` };
    const message = "Cannot evict pod as it would violate the pod's disruption budget.";
    throw new ApiError(429, "TooManyRequests", message, { causes: [cause] });
  }
  store.patch("PodDisruptionBudget", keyOf(budget), { status: { disruptionsAllowed: disruptionsAllowed - 1 } });
}
