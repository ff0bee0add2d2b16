import { type NodeTemplate, ZONE_LABEL } from "../../model/node.ts";
import { GIB, MIB, parseQuantity } from "../../model/quantity.ts";
import type { Labels } from "../../model/selector.ts";
import type { Blueprint } from "./service.ts";
import type { Hardware } from "./shapes.ts";

export const DEFAULT_BOOT_VOLUME_GB = 50;
/** What Oracle's images keep outside the root file system: the boot partitions, and a volume for diagnostics. */
const OUTSIDE_ROOT_GB = 15;
/** Cluster Autoscaler's users have it on their pools already. */
const STORAGE_TAG = "cluster-autoscaler/node-ephemeral-storage";
const KUBELET_MAX_PODS = 110;
const PODS_PER_VNIC = 31;
const EVICTION_THRESHOLD = 100 * MIB;

/** A tiered amount. Each tier is where it ends, and its rate. */
function tiered(amount: number, tiers: Record<number, number>, beyond: number): number {
  let [total, start] = [0, 0];
  for (const [end, rate] of Object.entries(tiers)) {
    total += Math.max(0, Math.min(amount, Number(end)) - start) * rate;
    start = Number(end);
  }
  return total + Math.max(0, amount - start) * beyond;
}

/** What is not allocatable. Where OKE's published figures differ, the higher is taken: a real node corrects it later. */
function reserved(oke: boolean, vcpus: number, memoryGb: number): { cpu: number; memory: number } {
  // A kubelet of the user's own reserves nothing by default, but the kernel keeps some memory.
  if (!oke) return { cpu: 0, memory: 0.04 * memoryGb * GIB + EVICTION_THRESHOLD };
  return {
    cpu: 100 + tiered(vcpus, { 1: 60, 2: 12, 3: 8, 5: 5 }, 2.5),
    memory: 100 * MIB + tiered(memoryGb, { 4: 0.25, 8: 0.2, 16: 0.1, 128: 0.06 }, 0.02) * GIB + EVICTION_THRESHOLD,
  };
}

export interface TemplateSource {
  oke: boolean;
  region: string;
  domains: readonly string[];
  tags: Labels;
  blueprint: Blueprint;
  /** One for each of the blueprint's shapes. */
  hardware: readonly Hardware[];
}

function zoneOf(domain: string): string {
  return domain.slice(domain.indexOf(":") + 1);
}

function labelsOf({ region, domains, blueprint, hardware }: TemplateSource): Labels {
  const only = (values: readonly string[]): string | undefined => (new Set(values).size === 1 ? values[0] : undefined);
  const architecture = only(hardware.map((each) => each.architecture));
  const shape = only(hardware.map((each) => each.shape));
  const zone = only(domains.map(zoneOf));
  return {
    "kubernetes.io/os": "linux",
    "topology.kubernetes.io/region": region,
    ...(architecture && { "kubernetes.io/arch": architecture }),
    ...(shape && { "node.kubernetes.io/instance-type": shape }),
    ...(zone && { [ZONE_LABEL]: zone }),
    ...blueprint.labels,
  };
}

function storageOf({ tags, blueprint: { bootVolumeGb } }: TemplateSource): number | undefined {
  const tagged = parseQuantity(tags[STORAGE_TAG]?.trim() ?? "", "ephemeral-storage");
  return tagged ?? (bootVolumeGb && (bootVolumeGb - OUTSIDE_ROOT_GB) * GIB);
}

/** The next node of a pool. Where OCI may choose among shapes, it has the least of each. */
export function templateOf(source: TemplateSource): NodeTemplate {
  const { oke, blueprint, hardware, domains } = source;
  const least = (field: "vcpus" | "memoryGb" | "gpus" | "vnics"): number =>
    Math.min(...hardware.map((each) => each[field]));
  const addresses = blueprint.nativePods ? (least("vnics") - 1) * PODS_PER_VNIC : Infinity;
  const gpu = least("gpus") > 0 ? hardware[0]?.gpuResource : undefined;
  const storage = storageOf(source);
  const capacity = {
    cpu: least("vcpus") * 1000,
    memory: Math.floor(least("memoryGb") * GIB),
    pods: Math.min(addresses, blueprint.maxPods ?? KUBELET_MAX_PODS),
    ...(gpu && { [gpu]: least("gpus") }),
  };
  const kept = reserved(oke, least("vcpus"), least("memoryGb"));
  const taintsGpu = oke && gpu && !blueprint.taints.some(({ key }) => key === gpu);
  return {
    labels: labelsOf(source),
    taints: taintsGpu ? [...blueprint.taints, { key: gpu, value: "present", effect: "NoSchedule" }] : blueprint.taints,
    capacity: { ...capacity, ...(storage && { "ephemeral-storage": storage }) },
    allocatable: {
      ...capacity,
      cpu: Math.floor(capacity.cpu - kept.cpu),
      memory: Math.max(0, Math.floor(capacity.memory - kept.memory)),
      // The kubelet evicts when a tenth is left.
      ...(storage && { "ephemeral-storage": Math.floor(storage * 0.9) }),
    },
    zones: domains.length > 1 ? domains.map(zoneOf) : undefined,
  };
}
