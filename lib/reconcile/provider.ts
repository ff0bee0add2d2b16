import type { Failure, Hint, Pool } from "../model/pool.ts";
import type { Note } from "../model/reasons.ts";

export type Result<Value> = { ok: true; value: Value } | { ok: false; failure: Failure };

export interface Listing {
  pools: Pool[];
  /** Pools that exist but could not be read. They are unknown, never empty. */
  unreadable: { id: string; name: string; failure: Failure }[];
  /** Part of the cloud could not be listed, so a pool that is absent is unknown rather than gone. */
  incomplete?: Failure;
}

/** The resize to look for failures of. Both parts are absent when someone else raised the target. */
export interface OrderTrace {
  /** How long ago its intent was saved; an age, since the cloud's clock may differ from ours. */
  ageMs?: number;
  /** What `grow` returned, unless that was lost. */
  receipt?: string;
}

export interface Finding {
  check: string;
  ok: boolean;
  detail: string;
  fix?: string;
}

/**
 * A cloud's node pools. Methods never throw, and finish by `deadlineMs` on the platform's clock.
 *
 * Every write reads the pool afresh, is sent once, and uses the cloud's precondition where there is one. It answers
 * `conflict`, and writes nothing, if the fresh pool is barred, its target is not `from`, or the result would pass the
 * cloud's own bounds. So a write that is repeated or late does no harm.
 */
export interface Provider {
  /** Names it in messages, such as `oci`. */
  name: string;

  listPools(deadlineMs: number): Promise<Result<Listing>>;

  /** One pool, cheaply enough to poll. Undefined only when the pool is known to be gone. */
  readPool(id: string, deadlineMs: number): Promise<Result<Pool | undefined>>;

  /**
   * Why the pool's shortfall will not arrive, if the cloud says so outside of the pool's `failed` instances.
   * `warning` says that we cannot tell, naming the missing right.
   */
  findFailure(
    pool: Pool,
    trace: OrderTrace,
    deadlineMs: number,
  ): Promise<Result<{ failure?: Failure; warning?: Note }>>;

  /** By pool id. What cannot be learned in time is left out. */
  hints(pools: readonly Pool[], deadlineMs: number): Promise<Map<string, Hint>>;

  /** Raises the target to the total `to`, creating an offered pool. Succeeds if the target is `to` already. */
  grow(
    id: string,
    change: { from: number; to: number; token: string },
    deadlineMs: number,
  ): Promise<Result<{ receipt?: string }>>;

  /**
   * Lowers the target to the freshly read count of live instances, but not below `floor`, in one write. Failed launches
   * go with it. The cloud is never left to choose among live instances.
   */
  giveBack(
    id: string,
    change: { from: number; floor: number },
    deadlineMs: number,
  ): Promise<Result<{ target: number }>>;

  /**
   * Removes instances by name, lowering the target by one for each unless `replace` is set. Those already leaving or
   * gone are skipped. It answers `conflict` if the cloud could take another instance instead, as when the instances that
   * are not leaving differ in number from the target. A cloud that takes one at a time removes the first only.
   */
  remove(
    id: string,
    change: { from: number; instanceIds: readonly string[]; replace: boolean; token: string },
    deadlineMs: number,
  ): Promise<Result<{ target: number; removed: string[] }>>;

  /** Deletes a pool that we created, if it is freshly read as empty. Absent where pools are never created. */
  deletePool?(id: string, deadlineMs: number): Promise<Result<void>>;

  /** Slow chores, such as saving prices. Called after a scan, so never by `plan`, and never ahead of a scale-up. */
  upkeep?(deadlineMs: number): Promise<Result<void>>;

  /** For `spillway doctor`: credentials, rights and clock skew. Changes nothing. */
  diagnose(deadlineMs: number): Promise<Finding[]>;
}
