import type { Labels, NodeTerm, Selector } from "./selector.ts";

export interface Claim {
  namespace: string;
  name: string;
  volumeName?: string;
  bound: boolean;
  /** Being deleted, or `Lost`. */
  unusable: boolean;
  className?: string;
  selectedNode?: string;
  /** The uid of its controller: for a generic ephemeral volume, the pod. */
  ownerUid?: string;
  accessModes: readonly string[];
  requestedBytes: number;
  selector?: Selector;
  volumeMode: string;
}

export interface Volume {
  name: string;
  labels: Labels;
  nodeAffinity?: readonly NodeTerm[];
  driver?: string;
  handle?: string;
  className?: string;
  /** The claim that it is bound or reserved to, as `namespace/name`. */
  claim?: string;
  available: boolean;
  accessModes: readonly string[];
  capacityBytes: number;
  volumeMode: string;
}

export interface StorageClass {
  name: string;
  provisioner: string;
  waitsForConsumer: boolean;
  /** Alternatives; none allows every node. */
  allowedTopologies: readonly Selector[];
  /** Where there is room for a new volume. Absent unless the driver publishes its capacity. */
  capacities?: readonly { topology?: Selector; largestBytes: number }[];
}

export interface Storage {
  /** By `namespace/name`. */
  claims: ReadonlyMap<string, Claim>;
  volumes: ReadonlyMap<string, Volume>;
  classes: ReadonlyMap<string, StorageClass>;
  /** Names of the volumes that have a VolumeAttachment, by node name. */
  attachments?: ReadonlyMap<string, readonly string[]>;
}

export const NO_STORAGE: Storage = { claims: new Map(), volumes: new Map(), classes: new Map() };
