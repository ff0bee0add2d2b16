import { type NodeTemplate, type Taint, ZONE_LABEL } from "../../model/node.ts";
import { GIB, MIB, type Resources } from "../../model/quantity.ts";
import type { Labels } from "../../model/selector.ts";
import type { Flavor } from "./facts.ts";
import type { PoolDefinition } from "./records.ts";

/** Holds the pool's name, not its id. */
export const POOL_LABEL = "nodepool";

const CINDER = "cinder.csi.openstack.org";
const GPU_FAMILY = /^(t\d|[ahl]\d{2,3}s?|l4|rtx\d+)-/;
const GB = 1e9;

/** The name is only a guess, for when the flavor cannot be looked up. */
export function hasGpus(name: string, flavor: Flavor | undefined): boolean {
  return flavor ? flavor.gpus > 0 : GPU_FAMILY.test(name);
}

/** Regions with a single zone call it `nova`. */
export function zoneOf({ availabilityZones }: PoolDefinition): string {
  return availabilityZones[0] ?? "nova";
}

export function templateOf(pool: PoolDefinition, flavor: Flavor, region: string | undefined): NodeTemplate {
  return {
    labels: labelsOf(pool, flavor, region),
    taints: taintsOf(pool),
    ...resourcesOf(flavor),
    attachLimits: { [CINDER]: 100 },
  };
}

function labelsOf(pool: PoolDefinition, flavor: Flavor, region: string | undefined): Labels {
  return {
    "kubernetes.io/arch": "amd64",
    "kubernetes.io/os": "linux",
    "node.kubernetes.io/instance-type": flavor.name,
    "node.k8s.ovh/type": flavor.gpus > 0 ? "gpu" : "standard",
    ...(region && { "topology.kubernetes.io/region": region }),
    [ZONE_LABEL]: zoneOf(pool),
    [`topology.${CINDER}/zone`]: zoneOf(pool),
    ...pool.template.metadata.labels,
    [POOL_LABEL]: pool.name,
  };
}

function taintsOf({ template: { spec } }: PoolDefinition): Taint[] {
  const taints = spec.taints.map(({ key, value, effect }) => (value ? { key, value, effect } : { key, effect }));
  return spec.unschedulable ? [...taints, { key: "node.kubernetes.io/unschedulable", effect: "NoSchedule" }] : taints;
}

/**
 * OVHcloud publishes what it reserves, but not the memory that the kubelet sees. Allocatable memory is low on purpose,
 * so that no node is bought for a pod that then does not fit; capacity is high, so that no limit is passed.
 */
function resourcesOf({ vCPUs, ram, gpus, diskGb }: Flavor): { capacity: Resources; allocatable: Resources } {
  const whole = { pods: 110, ...(gpus > 0 && { "nvidia.com/gpu": gpus }) };
  const capacity: Record<string, number> = { ...whole, cpu: vCPUs * 1000, memory: ram * GIB };
  const allocatable: Record<string, number> = {
    ...whole,
    cpu: vCPUs * 1000 - (150 + 5 * vCPUs),
    memory: Math.max(0, ram * 950 - 1690) * MIB,
  };
  if (diskGb) {
    const reservedGb = 10 * Math.log10(diskGb) + diskGb / 10;
    capacity["ephemeral-storage"] = diskGb * GB;
    allocatable["ephemeral-storage"] = Math.max(0, Math.floor(diskGb - reservedGb)) * GB;
  }
  return { capacity, allocatable };
}
