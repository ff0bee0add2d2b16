import type { Hold } from "../model/hold.ts";
import type { Node } from "../model/node.ts";
import type { DaemonSet, DisruptionBudget, Pod } from "../model/pod.ts";
import type { Failure, Hint, Pool } from "../model/pool.ts";
import type { Note } from "../model/reasons.ts";
import type { ProvisioningRequest } from "../model/request.ts";
import type { Drain, Memory, Wave } from "../model/state.ts";
import type { Surroundings } from "../scheduling/snapshot.ts";

export type NewDrain = Pick<Drain, "uid" | "pool" | "cause" | "pods">;

export type ConsolidationStep =
  | { kind: "buy"; old: string[]; waves: Wave[]; purpose: string }
  | { kind: "drain"; waves: Wave[]; drains: ReadonlyMap<string, NewDrain> }
  | { kind: "abandon"; why: string };

/** What a scan asks of the next pass, which checks it again. */
export interface Proposal {
  /** The state's `drainsStarted` when the scan began. */
  drainsStarted: number;
  /** By node name. */
  start: ReadonlyMap<string, NewDrain>;
  /** The nodes that the moved pods were counted on. */
  destinations: ReadonlySet<string>;
  /** Drains whose pods have lost their room, by node name, with the reason. */
  undo: ReadonlyMap<string, string>;
  consolidation?: ConsolidationStep;
}

/** What every pass reads: enough to know the pools and who is waiting. */
export interface Overview {
  /** On the API server's clock. */
  nowMs: number;
  pools: readonly Pool[];
  /** Pools that could not be read; without an `id`, a whole provider. */
  unreadable: readonly { id?: string; name: string; failure: Failure }[];
  /** What the clouds say of unfilled orders, by pool id. */
  orderFailures: ReadonlyMap<string, Failure>;
  /** Pools that a live Cluster Autoscaler says it manages, by id or name. */
  rivalPools: ReadonlySet<string>;
  /** From the priority expander's ConfigMap, by pool id. */
  priorities: ReadonlyMap<string, number>;
  nodes: readonly Node[];
  unscheduled: readonly Pod[];
  daemonSets: readonly DaemonSet[];
  holds: readonly Hold[];
  requests: readonly ProvisioningRequest[];
  memory: Memory;
  /** What reading found that needs a person. */
  warnings: readonly Note[];
  /** Some demand could not be read or planned, so nothing may be drained or given back for the want of it. */
  isDemandUnknown?: boolean;
  proposal?: Proposal;
  /** For a trial beside another autoscaler: plan as if it were not there. */
  ignoreRivals?: boolean;
}

/** The overview, with whatever else its questions called for. */
export interface Observation extends Overview, Surroundings {
  /** The pods of the nodes whose pods were read, by node name. Any other node is taken to have no room. */
  podsByNode: ReadonlyMap<string, readonly Pod[]>;
  /** Whether the pods of every node were read. */
  isScanned: boolean;
  /** Read only when pods may have to move. */
  budgets: readonly DisruptionBudget[];
  hints: ReadonlyMap<string, Hint>;
}
