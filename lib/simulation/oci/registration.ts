import type { Taint } from "../../model/node.ts";
import type { Registration, SimulatedMachine } from "../cloud.ts";
import type { OciPool } from "./pool.ts";

const PREEMPTIBLE = "oci.oraclecloud.com/oke-is-preemptible";

/** By Oracle's published table, in millicores and MiB. The eviction threshold is included. */
function okeReserves(cpu: number, memoryGi: number): { cpu: number; memory: number } {
  const kubeCpu = [60, 70, 80, 85, 90][Math.ceil(cpu) - 1] ?? 90 + 2.5 * (cpu - 5);
  const upTo128 =
    memoryGi <= 8 ? Math.min(1, memoryGi / 4) : memoryGi <= 16 ? memoryGi / 8 : 1 + Math.min(memoryGi, 128) / 16;
  return { cpu: 100 + kubeCpu, memory: 200 + 1024 * upTo128 + 20 * Math.max(0, memoryGi - 128) };
}

export function registrationOf(
  pool: OciPool,
  machine: SimulatedMachine & { domain: string },
  region: string,
): Registration {
  const { cpu, memoryGi, gpus = 0, labels, taints = [], preemptible, nativePods, bootVolumeGb = 50 } = pool.spec;
  const oke = pool.kind === "oke-node-pool";
  const gpu = pool.shape.name.includes("MI300") ? "amd.com/gpu" : "nvidia.com/gpu";
  const kept = oke ? okeReserves(cpu, memoryGi) : { cpu: 0, memory: 100 };
  const vnics = pool.shape.fixed ? 15 : Math.min(24, Math.max(2, Math.floor(cpu / pool.shape.threads)));
  const counted = {
    pods: `${Math.min(110, nativePods ? (vnics - 1) * 31 : 110)}`,
    ...(gpus > 0 && { [gpu]: `${gpus}` }),
  };
  const added: Taint[] = [];
  if (oke && gpus > 0 && !taints.some(({ key }) => key === gpu))
    added.push({ key: gpu, value: "present", effect: "NoSchedule" });
  if (preemptible) added.push({ key: PREEMPTIBLE, effect: "NoSchedule" });
  const storageMi = (bootVolumeGb - 14) * 1024;
  return {
    name: machine.nodeName,
    providerId: oke ? machine.id : `oci://${machine.id}`,
    labels: {
      "kubernetes.io/hostname": machine.nodeName,
      "kubernetes.io/os": "linux",
      "kubernetes.io/arch": pool.shape.arm ? "arm64" : "amd64",
      "node.kubernetes.io/instance-type": pool.shape.name,
      "topology.kubernetes.io/region": region,
      "topology.kubernetes.io/zone": machine.domain.replace(/^.*:/, ""),
      ...(preemptible && { [PREEMPTIBLE]: "true" }),
      ...labels,
    },
    annotations: oke ? { "oci.oraclecloud.com/node-pool-id": pool.ocid } : {},
    taints: [...taints, ...added],
    capacity: { cpu: `${cpu}`, memory: `${memoryGi * 1024}Mi`, "ephemeral-storage": `${storageMi}Mi`, ...counted },
    allocatable: {
      cpu: `${Math.floor(cpu * 1000 - kept.cpu)}m`,
      memory: `${Math.floor(memoryGi * 1024 - kept.memory)}Mi`,
      "ephemeral-storage": `${Math.floor(storageMi * 0.9)}Mi`,
      ...counted,
    },
  };
}
