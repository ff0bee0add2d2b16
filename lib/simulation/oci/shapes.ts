import type { PoolSpec } from "../cloud.ts";

export interface Shape {
  name: string;
  /** vCPUs in an OCPU. */
  threads: number;
  arm?: boolean;
  /** The stem of its limits' names. */
  family: string;
  /** Absent for a flexible shape. */
  fixed?: { ocpus: number; memoryGb: number; gpus: number };
}

export const SHAPES: readonly Shape[] = [
  { name: "VM.Standard.E4.Flex", threads: 2, family: "standard-e4" },
  { name: "VM.Standard.E5.Flex", threads: 2, family: "standard-e5" },
  { name: "VM.Standard.A1.Flex", threads: 1, arm: true, family: "standard-a1" },
  { name: "VM.Standard.A2.Flex", threads: 2, arm: true, family: "standard-a2" },
  { name: "VM.Standard.A4.Flex", threads: 2, arm: true, family: "standard-a4" },
  { name: "VM.GPU.A10.1", threads: 2, family: "gpu-a10", fixed: { ocpus: 15, memoryGb: 240, gpus: 1 } },
  { name: "BM.GPU.H100.8", threads: 2, family: "gpu-h100", fixed: { ocpus: 112, memoryGb: 2048, gpus: 8 } },
  { name: "BM.GPU.MI300X.8", threads: 2, family: "gpu-mi300x", fixed: { ocpus: 112, memoryGb: 2048, gpus: 8 } },
];

/** A made-up shape, since no real one has GPUs at any size. */
export function gpuShapeFor({ cpu, memoryGi, gpus = 0 }: PoolSpec): Shape {
  const fixed = { ocpus: cpu / 2, memoryGb: memoryGi, gpus };
  return { name: `VM.GPU.Sim${cpu}x${memoryGi}.${gpus}`, threads: 2, family: "gpu-sim", fixed };
}

/** What one machine takes of each limit. */
export function usageOf({ family, threads, fixed }: Shape, { cpu, memoryGi }: PoolSpec): Record<string, number> {
  if (fixed) return { [`${family}-count`]: fixed.gpus };
  return {
    [`${family}-core-count`]: cpu / threads,
    [`${family}-memory-count`]: memoryGi,
    ...(family === "standard-a1" && { [`${family}-core-regional-count`]: cpu / threads }),
  };
}

export function shapeView(shape: Shape): unknown {
  const { name, arm, fixed } = shape;
  const memoryPerOcpu = arm ? 6 : 16;
  return {
    shape: name,
    ocpus: fixed?.ocpus ?? 1,
    memoryInGBs: fixed?.memoryGb ?? memoryPerOcpu,
    gpus: fixed?.gpus ?? 0,
    gpuDescription: fixed ? (name.includes("MI300") ? "AMD Instinct" : "NVIDIA") : null,
    processorDescription: arm ? "Ampere" : "AMD EPYC",
    isFlexible: !fixed,
    memoryOptions: fixed ? null : { defaultPerOcpuInGBs: memoryPerOcpu, minInGBs: 1, maxInGBs: 1024 },
    maxVnicAttachments: fixed ? 15 : 2,
    maxVnicAttachmentOptions: fixed ? null : { min: 2, max: 24, defaultPerOcpu: 1 },
    quotaNames: Object.keys(usageOf(shape, { name, cpu: 0, memoryGi: 0 })),
  };
}
