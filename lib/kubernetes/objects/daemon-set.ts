import type { DaemonSet as KubeDaemonSet } from "kubernetes-types/apps/v1.d.ts";
import type { Toleration } from "kubernetes-types/core/v1.d.ts";
import type { DaemonSet } from "../../model/pod.ts";
import type { PodReader } from "./pod.ts";

/** Undefined for one that is being deleted, as it starts no more pods. */
export function toDaemonSet({ metadata = {}, spec }: KubeDaemonSet, pods: PodReader): DaemonSet | undefined {
  const podSpec = spec?.template.spec;
  if (metadata.deletionTimestamp || !podSpec) return undefined;
  const { uid = "", name = "", namespace = "default" } = metadata;
  const owner = { apiVersion: "apps/v1", kind: "DaemonSet", name, uid, controller: true };
  const tolerations = [...(podSpec.tolerations ?? []), ...controllerTolerations(podSpec.hostNetwork === true)];
  const template = {
    metadata: { ...spec.template.metadata, ownerReferences: [owner] },
    spec: { ...podSpec, tolerations },
  };
  return { uid, pod: pods.fromTemplate(template, namespace, name), nodeName: podSpec.nodeName || undefined };
}

function controllerTolerations(hostNetwork: boolean): Toleration[] {
  const noSchedule = ["disk-pressure", "memory-pressure", "pid-pressure", "unschedulable"];
  if (hostNetwork) noSchedule.push("network-unavailable");
  return [
    ...["not-ready", "unreachable"].map((condition) => tolerate(condition, "NoExecute")),
    ...noSchedule.map((condition) => tolerate(condition, "NoSchedule")),
  ];
}

function tolerate(condition: string, effect: string): Toleration {
  return { key: `node.kubernetes.io/${condition}`, operator: "Exists", effect };
}
