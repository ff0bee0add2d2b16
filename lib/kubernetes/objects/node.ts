import type { Node as KubeNode, NodeCondition } from "kubernetes-types/core/v1.d.ts";
import type { Node } from "../../model/node.ts";
import { toMs, toResources } from "./fields.ts";

/** Network and storage plugins keep whole documents in annotations; none that we read is long. */
const LONGEST_ANNOTATION = 256;
const HEALTH_CONDITIONS = ["Ready", "DiskPressure", "NetworkUnavailable"];

export function toNode({ metadata = {}, spec = {}, status = {} }: KubeNode): Node {
  const createdAtMs = toMs(metadata.creationTimestamp) ?? 0;
  const annotations = Object.entries(metadata.annotations ?? {});
  return {
    uid: metadata.uid ?? "",
    name: metadata.name ?? "",
    providerId: spec.providerID || undefined,
    labels: metadata.labels ?? {},
    annotations: Object.fromEntries(annotations.filter(([, value]) => value.length <= LONGEST_ANNOTATION)),
    taints: (spec.taints ?? []).map(({ key, value, effect }) => ({ key, value, effect })),
    cordoned: spec.unschedulable === true,
    capacity: toResources(status.capacity),
    allocatable: toResources(status.allocatable ?? status.capacity),
    createdAtMs,
    ...readiness(status.conditions ?? [], createdAtMs),
    deleting: Boolean(metadata.deletionTimestamp),
  };
}

/** A node is ready since the last of its conditions came right, and unready since the first went wrong. */
function readiness(all: NodeCondition[], createdAtMs: number): Pick<Node, "ready" | "readyChangedAtMs"> {
  const conditions = all.filter(({ type }) => HEALTH_CONDITIONS.includes(type));
  if (!conditions.some(({ type }) => type === "Ready")) return { ready: false, readyChangedAtMs: createdAtMs };
  const changedAtMs = (condition: NodeCondition): number => toMs(condition.lastTransitionTime) ?? createdAtMs;
  const failing = conditions.filter(({ type, status }) => (status === "True") !== (type === "Ready"));
  return failing.length > 0
    ? { ready: false, readyChangedAtMs: Math.min(...failing.map(changedAtMs)) }
    : { ready: true, readyChangedAtMs: Math.max(...conditions.map(changedAtMs)) };
}
