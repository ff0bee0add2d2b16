import type { Pod } from "./pod.ts";
import type { Selector } from "./selector.ts";

interface HoldBase {
  /** Unique within its source. */
  key: string;
  /** `schedule`, `headroom`, `provisioning-request`, or the name of an HTTP source. */
  source: string;
  sinceMs: number;
  /** Absent for headroom, which lasts as long as its config. */
  expiresAtMs?: number;
}

/** A floor under one pool's size. Floors on the same pool do not add up: the highest counts. */
export interface NodeHold extends HoldBase {
  kind: "nodes";
  /** A pool's id or name. */
  pool: string;
  count: number;
}

/** Room for pods like `pod`. It asks for `count` less the pods that `consumers` selects. */
export interface PodHold extends HoldBase {
  kind: "pods";
  pod: Pod;
  count: number;
  /** Selects among the pods in the namespace of `pod`. A pod uses the room of one hold only. */
  consumers?: Selector;
}

export type Hold = NodeHold | PodHold;
