import type { Taint } from "../../model/node.ts";
import type { Registration } from "../cloud.ts";
import { DISK_GB, type Flavor } from "./flavors.ts";

interface Origin {
  name: string;
  availabilityZones: readonly string[];
  template: {
    metadata: { labels: Record<string, string>; annotations: Record<string, string> };
    spec: { taints: readonly Taint[] };
  };
}

/** OVHcloud's 1590 MB, and the kubelet's margin for eviction. */
const RESERVED_MIB = 1517 + 100;
const RESERVED_DISK_GB = 30;

export function registrationOf(
  { name, availabilityZones: [zone = "nova"], template }: Origin,
  flavor: Flavor,
  region: string,
  machine: { nodeName: string; instanceId: string | null },
): Registration {
  const whole = { pods: "110", ...(flavor.gpus > 0 && { "nvidia.com/gpu": `${flavor.gpus}` }) };
  return {
    name: machine.nodeName,
    providerId: `openstack:///${machine.instanceId}`,
    labels: {
      "kubernetes.io/arch": "amd64",
      "kubernetes.io/os": "linux",
      "kubernetes.io/hostname": machine.nodeName,
      "node.kubernetes.io/instance-type": flavor.name,
      "node.k8s.ovh/type": flavor.gpus > 0 ? "gpu" : "standard",
      "topology.kubernetes.io/region": region,
      "topology.kubernetes.io/zone": zone,
      "topology.cinder.csi.openstack.org/zone": zone,
      nodepool: name,
      ...template.metadata.labels,
    },
    annotations: { ...template.metadata.annotations },
    taints: template.spec.taints.map((taint) => ({ ...taint, value: taint.value || undefined })),
    capacity: { ...whole, cpu: `${flavor.cpu}`, memory: `${flavor.memoryGi}Gi`, "ephemeral-storage": `${DISK_GB}G` },
    allocatable: {
      ...whole,
      cpu: `${flavor.cpu * 995 - 150}m`,
      memory: `${Math.max(0, flavor.memoryGi * 1024 - RESERVED_MIB)}Mi`,
      "ephemeral-storage": `${DISK_GB - RESERVED_DISK_GB}G`,
    },
  };
}
