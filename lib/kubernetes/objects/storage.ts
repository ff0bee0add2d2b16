import type { PersistentVolume, PersistentVolumeClaim } from "kubernetes-types/core/v1.d.ts";
import type { CSINode, CSIStorageCapacity, StorageClass as KubeStorageClass } from "kubernetes-types/storage/v1.d.ts";
import type { Resources } from "../../model/quantity.ts";
import type { Claim, StorageClass, Volume } from "../../model/storage.ts";
import { controllerOf, toAmount } from "./fields.ts";
import { toNodeTerms, toSelector } from "./selector.ts";

/** Older than `storageClassName`, and still wins over it. */
const CLASS_ANNOTATION = "volume.beta.kubernetes.io/storage-class";

export function toClaim({ metadata = {}, spec = {}, status = {} }: PersistentVolumeClaim): Claim {
  const annotations = metadata.annotations ?? {};
  return {
    namespace: metadata.namespace ?? "default",
    name: metadata.name ?? "",
    volumeName: spec.volumeName || undefined,
    // The scheduler goes by this annotation, not by the phase.
    bound: Boolean(spec.volumeName) && annotations["pv.kubernetes.io/bind-completed"] !== undefined,
    unusable: Boolean(metadata.deletionTimestamp) || status.phase === "Lost",
    className: (annotations[CLASS_ANNOTATION] ?? spec.storageClassName) || undefined,
    selectedNode: annotations["volume.kubernetes.io/selected-node"],
    ownerUid: controllerOf(metadata)?.uid,
    accessModes: spec.accessModes ?? [],
    requestedBytes: toAmount(spec.resources?.requests?.storage, "storage"),
    selector: toSelector(spec.selector),
    volumeMode: spec.volumeMode ?? "Filesystem",
  };
}

export function toVolume({ metadata = {}, spec = {}, status = {} }: PersistentVolume): Volume {
  // Such a volume may still name a claim, but no claim that waits will get it.
  const isSpent = Boolean(metadata.deletionTimestamp) || status.phase === "Released" || status.phase === "Failed";
  const claim = isSpent ? undefined : spec.claimRef;
  return {
    name: metadata.name ?? "",
    labels: metadata.labels ?? {},
    nodeAffinity: toNodeTerms(spec.nodeAffinity?.required),
    driver: spec.csi?.driver,
    handle: spec.csi?.volumeHandle,
    className: (metadata.annotations?.[CLASS_ANNOTATION] ?? spec.storageClassName) || undefined,
    claim: claim && `${claim.namespace}/${claim.name}`,
    available: status.phase === "Available" && !isSpent,
    accessModes: spec.accessModes ?? [],
    capacityBytes: toAmount(spec.capacity?.storage, "storage"),
    volumeMode: spec.volumeMode ?? "Filesystem",
  };
}

/** Give `capacities` only if the class's driver publishes them. */
export function toStorageClass(storageClass: KubeStorageClass, capacities?: CSIStorageCapacity[]): StorageClass {
  const name = storageClass.metadata?.name ?? "";
  return {
    name,
    provisioner: storageClass.provisioner,
    waitsForConsumer: storageClass.volumeBindingMode === "WaitForFirstConsumer",
    allowedTopologies: (storageClass.allowedTopologies ?? []).map((term) =>
      (term.matchLabelExpressions ?? []).map(({ key, values }) => ({ key, operator: "In", values })),
    ),
    capacities: capacities
      ?.filter(({ storageClassName }) => storageClassName === name)
      .map(({ nodeTopology, maximumVolumeSize, capacity }) => ({
        topology: toSelector(nodeTopology),
        largestBytes: toAmount(maximumVolumeSize ?? capacity, "storage"),
      })),
  };
}

export function toAttachLimits({ spec }: CSINode): Resources {
  return Object.fromEntries(
    (spec.drivers ?? []).flatMap(({ name, allocatable }) =>
      allocatable?.count === undefined ? [] : [[name, allocatable.count]],
    ),
  );
}
