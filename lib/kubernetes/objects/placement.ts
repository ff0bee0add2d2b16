import type { PodAffinityTerm, PodSpec } from "kubernetes-types/core/v1.d.ts";
import type { LabelSelector } from "kubernetes-types/meta/v1.d.ts";
import type { HostPort, PodShape, PodTerm, Spread } from "../../model/pod.ts";
import { type Labels, labelOf, type Requirement, type Selector } from "../../model/selector.ts";
import { sorted } from "./fields.ts";
import { isSidecar } from "./requests.ts";
import { toNodeTerms, toSelector } from "./selector.ts";

export type Placement = Pick<
  PodShape,
  "tolerations" | "nodeSelector" | "nodeAffinity" | "hostPorts" | "affinity" | "antiAffinity" | "spread"
>;

/**
 * The hard rules of a pod's spec; preferences never keep a pod off a node.
 * The API server merges an affinity term's label keys once, when it creates the pod, so only a template needs that.
 */
export function toPlacement(spec: PodSpec, namespace: string, labels: Labels, isTemplate: boolean): Placement {
  const { nodeAffinity, podAffinity, podAntiAffinity } = spec.affinity ?? {};
  const toTerms = (terms: PodAffinityTerm[] | undefined): PodTerm[] =>
    (terms ?? []).map((term) => toPodTerm(term, namespace, isTemplate ? labels : {}));
  return {
    tolerations: (spec.tolerations ?? []).map(({ key, operator, value, effect }) => ({ key, operator, value, effect })),
    nodeSelector: sorted(spec.nodeSelector),
    nodeAffinity: toNodeTerms(nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution),
    hostPorts: toHostPorts(spec),
    affinity: toTerms(podAffinity?.requiredDuringSchedulingIgnoredDuringExecution),
    antiAffinity: toTerms(podAntiAffinity?.requiredDuringSchedulingIgnoredDuringExecution),
    spread: toSpread(spec, labels),
  };
}

function toHostPorts(spec: PodSpec): HostPort[] {
  const hostPorts: HostPort[] = [];
  for (const container of [...(spec.initContainers ?? []).filter(isSidecar), ...(spec.containers ?? [])]) {
    for (const { hostPort, containerPort, protocol, hostIP } of container.ports ?? []) {
      const port = hostPort || (spec.hostNetwork ? containerPort : 0);
      if (port > 0) hostPorts.push({ port, protocol: protocol || "TCP", ip: hostIP || "0.0.0.0" });
    }
  }
  return hostPorts;
}

function toPodTerm(term: PodAffinityTerm, namespace: string, labels: Labels): PodTerm {
  const namespaces = term.namespaces ?? [];
  return {
    selector: merged(term.labelSelector, [
      ...ownValues(term.matchLabelKeys, "In", labels),
      ...ownValues(term.mismatchLabelKeys, "NotIn", labels),
    ]),
    namespaces: namespaces.length > 0 || term.namespaceSelector ? namespaces : [namespace],
    namespaceSelector: toSelector(term.namespaceSelector),
    topologyKey: term.topologyKey,
  };
}

function toSpread(spec: PodSpec, labels: Labels): Spread[] {
  return (spec.topologySpreadConstraints ?? [])
    .filter(({ whenUnsatisfiable }) => whenUnsatisfiable !== "ScheduleAnyway")
    .map((constraint) => ({
      selector: merged(constraint.labelSelector, ownValues(constraint.matchLabelKeys, "In", labels)),
      topologyKey: constraint.topologyKey,
      maxSkew: constraint.maxSkew,
      minDomains: constraint.minDomains ?? 1,
      honorsNodeAffinity: constraint.nodeAffinityPolicy !== "Ignore",
      honorsTaints: constraint.nodeTaintsPolicy === "Honor",
    }));
}

function ownValues(keys: string[] | undefined, operator: string, labels: Labels): Requirement[] {
  return (keys ?? []).flatMap((key) => {
    const value = labelOf(labels, key);
    return value === undefined ? [] : { key, operator, values: [value] };
  });
}

/** A null selector stays null. What the API server has merged already is not added again. */
function merged(labelSelector: LabelSelector | undefined, more: Requirement[]): Selector | undefined {
  const selector = toSelector(labelSelector);
  if (!selector || more.length === 0) return selector;
  const present = new Set(selector.map((requirement) => JSON.stringify(requirement)));
  return [...selector, ...more.filter((requirement) => !present.has(JSON.stringify(requirement)))];
}
