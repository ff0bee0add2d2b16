import type { WriteReason } from "../model/reasons.ts";
import type { Condition, ProvisioningRequest } from "../model/request.ts";

interface PoolChange {
  /** The pool's id. */
  pool: string;
  from: number;
  to: number;
  reason: WriteReason;
  detail: string;
}

/** A write to a cloud. A plan has at most one for each pool. */
export type PoolAction =
  | (PoolChange & { kind: "grow"; createsPool: boolean; isRepeat?: boolean })
  | (PoolChange & { kind: "give-back"; floor: number })
  | (PoolChange & { kind: "remove"; instanceIds: readonly string[]; replace: boolean })
  | (PoolChange & { kind: "delete-pool" });

interface RequestChange {
  request: ProvisioningRequest;
  reason: string;
  detail: string;
}

export type RequestAction =
  | (RequestChange & { kind: "answer-request"; conditions: readonly Condition[] })
  | (RequestChange & { kind: "delete-request" });

export type Action = PoolAction | RequestAction;
