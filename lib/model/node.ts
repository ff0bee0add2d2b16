import type { Resources } from "./quantity.ts";
import type { Labels } from "./selector.ts";

export const HOSTNAME_LABEL = "kubernetes.io/hostname";
export const ZONE_LABEL = "topology.kubernetes.io/zone";

/** Our own key, so that no other autoscaler lifts it or takes it for its own. */
export const DRAIN_TAINT = "spillway.dev/draining";

export interface Taint {
  key: string;
  value?: string;
  effect: string;
}

export interface Node {
  uid: string;
  name: string;
  providerId?: string;
  labels: Labels;
  annotations: Labels;
  taints: readonly Taint[];
  cordoned: boolean;
  capacity: Resources;
  allocatable: Resources;
  /** Volumes that each CSI driver can attach, from its CSINode. A driver that is not listed has no limit. */
  attachLimits?: Resources;
  createdAtMs: number;
  /** Condition Ready is True, and neither DiskPressure nor NetworkUnavailable is. */
  ready: boolean;
  /** When `ready` last changed. */
  readyChangedAtMs: number;
  deleting: boolean;
}

/** What a pool's next node will look like, without its hostname. */
export interface NodeTemplate {
  labels: Labels;
  taints: readonly Taint[];
  capacity: Resources;
  allocatable: Resources;
  attachLimits?: Resources;
  /** For a pool that spans zones: the values of the zone label, which the cloud evens out. */
  zones?: readonly string[];
}

export function hasDrainTaint({ taints }: Node): boolean {
  return taints.some(({ key }) => key === DRAIN_TAINT);
}
