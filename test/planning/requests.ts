import { ATOMIC_CLASS } from "../../lib/model/request.ts";
import { PROVISIONING_REQUEST } from "../../lib/simulation/kubernetes/kinds.ts";
import { type PodOptions, podTemplate } from "../../lib/simulation/kubernetes/manifests.ts";
import type { World } from "../../lib/simulation/world.ts";

export function addTemplate(world: World, name: string, options: PodOptions) {
  world.apply({ kind: "PodTemplate", metadata: { name, namespace: "default" }, template: podTemplate(name, options) });
}

/** `podSets` gives the count for each template's name. */
export function addRequest(world: World, name: string, podSets: Record<string, number>, spec: object = {}) {
  world.cluster.defineKind(PROVISIONING_REQUEST);
  const sets = Object.entries(podSets).map(([template, count]) => ({ podTemplateRef: { name: template }, count }));
  world.apply({
    kind: "ProvisioningRequest",
    metadata: { name, namespace: "default" },
    spec: { provisioningClassName: ATOMIC_CLASS, podSets: sets, ...spec },
  });
}

/** Each condition as `Status Reason`, by type. */
export function conditionsOf(world: World, name: string): Record<string, string> {
  const conditions = world.cluster.get<any>("ProvisioningRequest", `default/${name}`)?.status?.conditions ?? [];
  return Object.fromEntries(conditions.map(({ type, status, reason }: any) => [type, `${status} ${reason}`]));
}
