import type { DaemonSet, ReplicaSet } from "kubernetes-types/apps/v1.d.ts";
import type { Pod, PodSpec, PodTemplateSpec } from "kubernetes-types/core/v1.d.ts";
import type { PodDisruptionBudget, PodDisruptionBudgetSpec } from "kubernetes-types/policy/v1.d.ts";
import { STARTS_IN, STOPS_IN } from "./kubelets.ts";

/** What matters about a pod. Anything of a PodSpec may be given too, such as `nodeSelector` or `nodeName`. */
export interface PodOptions extends Partial<PodSpec> {
  namespace?: string;
  cpu?: string | number;
  memory?: string;
  gpus?: number;
  /** Besides `app`, which is its name. */
  labels?: Record<string, string>;
  annotations?: Record<string, string>;
  /** How long it takes to turn Ready, and to shut down within its grace period. Each is a second unless given. */
  startsInMs?: number;
  stopsInMs?: number;
}

export function podTemplate(name: string, options: PodOptions): PodTemplateSpec {
  const { namespace = "default", cpu = "100m", memory = "128Mi", gpus, labels, annotations, ...rest } = options;
  const { startsInMs, stopsInMs, ...spec } = rest;
  const limits = gpus ? { "nvidia.com/gpu": `${gpus}` } : undefined;
  const resources = { requests: { cpu: `${cpu}`, memory, ...limits }, limits };
  const timing = {
    ...(startsInMs !== undefined && { [STARTS_IN]: `${startsInMs}ms` }),
    ...(stopsInMs !== undefined && { [STOPS_IN]: `${stopsInMs}ms` }),
  };
  return {
    metadata: { namespace, labels: { app: name, ...labels }, annotations: { ...annotations, ...timing } },
    spec: { containers: [{ name: "main", image: "registry.k8s.io/pause:3.10", resources }], ...spec },
  };
}

export function podManifest(name: string, options: PodOptions): Pod {
  const { metadata, spec } = podTemplate(name, options);
  return { kind: "Pod", metadata: { ...metadata, name }, spec, status: { phase: "Pending" } };
}

export function replicaSetManifest(name: string, replicas: number, options: PodOptions): ReplicaSet {
  const spec = { replicas, selector: { matchLabels: { app: name } }, template: podTemplate(name, options) };
  return { kind: "ReplicaSet", metadata: { name, namespace: options.namespace }, spec };
}

export function daemonSetManifest(name: string, options: PodOptions): DaemonSet {
  const spec = { selector: { matchLabels: { app: name } }, template: podTemplate(name, options) };
  return { kind: "DaemonSet", metadata: { name, namespace: options.namespace }, spec };
}

export type BudgetOptions = PodDisruptionBudgetSpec & { namespace?: string };

export function budgetManifest(app: string, { namespace, ...spec }: BudgetOptions): PodDisruptionBudget {
  const selector = { matchLabels: { app } };
  return { kind: "PodDisruptionBudget", metadata: { name: app, namespace }, spec: { selector, ...spec } };
}
