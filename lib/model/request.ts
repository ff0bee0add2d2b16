import type { Pod } from "./pod.ts";

export const CHECK_CAPACITY_CLASS = "check-capacity.autoscaling.x-k8s.io";
export const ATOMIC_CLASS = "best-effort-atomic-scale-up.autoscaling.x-k8s.io";

export interface Condition {
  type: string;
  status: string;
  reason: string;
  message: string;
  lastTransitionTime: string;
}

/** A ProvisioningRequest of a class that we serve. */
export interface ProvisioningRequest {
  uid: string;
  namespace: string;
  name: string;
  apiVersion: string;
  resourceVersion: string;
  atomic: boolean;
  noRetry: boolean;
  createdAtMs: number;
  conditions: readonly Condition[];
  /** `pod` is absent while its PodTemplate is. */
  podSets: readonly { templateName: string; count: number; pod?: Pod }[];
}

export function trueCondition(request: Pick<ProvisioningRequest, "conditions">, type: string): Condition | undefined {
  return request.conditions.find((condition) => condition.type === type && condition.status === "True");
}

/** Whether it asks for nothing any more. */
export function isOver(request: Pick<ProvisioningRequest, "conditions">): boolean {
  return Boolean(trueCondition(request, "Failed") ?? trueCondition(request, "BookingExpired"));
}

/** The name of the request, in the pod's own namespace, that the pod says it consumes. */
export function consumedRequest({ annotations }: Pod): string | undefined {
  return (
    annotations["autoscaling.x-k8s.io/consume-provisioning-request"] ??
    annotations["cluster-autoscaler.kubernetes.io/consume-provisioning-request"]
  );
}
