import { matchesPool } from "../../config/match.ts";
import type { PoolConfig } from "../../config/scaling.ts";
import type { Config } from "../../config/schema.ts";
import type { Pool } from "../../model/pool.ts";
import { GIB, gpuCount, type Resources } from "../../model/quantity.ts";

export interface PoolSettings {
  /** The entries under `pools` that match, merged. Absent when none does. */
  entry?: PoolConfig;
  min: number;
  /** Infinite when neither the config nor the cloud gives one. */
  max: number;
  provisionTimeoutMs: number;
  startupTimeoutMs: number;
  unneededTimeMs: number;
  unreadyTimeMs: number;
  delayAfterAddMs: number;
  utilizationThreshold?: number;
  gpuUtilizationThreshold?: number;
}

/** For each setting: the first matching entry that has it, then the pool's own, then the cluster's. */
export function settingsOf(pool: Pool, { pools, scaleUp, scaleDown }: Config): PoolSettings {
  const entries = pools.filter((entry) => matchesPool(entry.match, pool));
  const entry = entries.length > 0 ? entries.reduce((first, later) => ({ ...later, ...first })) : undefined;
  const own = pool.tuning;
  return {
    entry,
    min: Math.max(entry?.min ?? 0, pool.bounds?.min ?? 0),
    max: Math.min(entry?.max ?? Infinity, pool.bounds?.max ?? Infinity),
    provisionTimeoutMs: entry?.provisionTimeout ?? own?.provisionTimeoutMs ?? scaleUp.provisionTimeout,
    startupTimeoutMs: entry?.startupTimeout ?? own?.startupTimeoutMs ?? scaleUp.startupTimeout,
    unneededTimeMs: entry?.unneededTime ?? own?.unneededTimeMs ?? scaleDown.unneededTime,
    unreadyTimeMs: entry?.unreadyTime ?? own?.unreadyTimeMs ?? scaleDown.unreadyTime,
    delayAfterAddMs: entry?.delayAfterAdd ?? scaleDown.delayAfterAdd,
    utilizationThreshold: entry?.utilizationThreshold ?? own?.utilizationThreshold ?? scaleDown.utilizationThreshold,
    gpuUtilizationThreshold:
      entry?.utilizationThreshold ?? own?.gpuUtilizationThreshold ?? scaleDown.utilizationThreshold,
  };
}

/** What these resources cost an hour on a typical flexible shape. It stands in for a price that nobody gave. */
export function listPrice(resources: Resources): number {
  return (0.0125 * (resources.cpu ?? 0)) / 1000 + (0.0015 * (resources.memory ?? 0)) / GIB + gpuCount(resources);
}
