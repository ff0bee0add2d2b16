import { GIB } from "../../lib/model/quantity.ts";
import { selectorOf } from "../../lib/model/selector.ts";
import type { Claim, Storage, StorageClass, Volume } from "../../lib/model/storage.ts";

export const DRIVER = "disk.example.com";
export const NO_PROVISIONER = "kubernetes.io/no-provisioner";
const COMMON = { className: "disk", accessModes: ["ReadWriteOnce"], volumeMode: "Filesystem" };

export const inZone = (zone: string) => ({ nodeAffinity: [{ labels: selectorOf({ zone }), fields: [] }] });
export const boundTo = (volumeName: string) => ({ bound: true, volumeName });
export const mounting = (...claims: string[]) => ({
  volumes: claims.map((claimName) => ({ name: claimName, persistentVolumeClaim: { claimName } })),
});

/** Claims and volumes by name, all of one class that waits for its first consumer. */
export function aStorage(
  claims: Record<string, Partial<Claim>>,
  volumes: Record<string, Partial<Volume>> = {},
  storageClass: Partial<StorageClass> = {},
): Storage {
  const claim = { ...COMMON, namespace: "default", bound: false, unusable: false, requestedBytes: GIB };
  const volume = { ...COMMON, labels: {}, driver: DRIVER, available: true, capacityBytes: GIB };
  const disk = { name: "disk", provisioner: DRIVER, waitsForConsumer: true, allowedTopologies: [] };
  return {
    claims: new Map(Object.entries(claims).map(([name, own]) => [`default/${name}`, { ...claim, name, ...own }])),
    volumes: new Map(Object.entries(volumes).map(([name, own]) => [name, { ...volume, name, handle: name, ...own }])),
    classes: new Map([["disk", { ...disk, ...storageClass }]]),
  };
}
