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
}

export interface Storage {
  /** By `namespace/name`. */
  claims: ReadonlyMap<string, Claim>;
  volumes: ReadonlyMap<string, Volume>;
  classes: ReadonlyMap<string, StorageClass>;
}

export const NO_STORAGE: Storage = { claims: new Map(), volumes: new Map(), classes: new Map() };
