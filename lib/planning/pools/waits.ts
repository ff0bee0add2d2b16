import { sum } from "../../model/collections.ts";
import { digest } from "../../model/digest.ts";
import { MINUTE_MS } from "../../model/duration.ts";
import type { Instance } from "../../model/pool.ts";
import type { Order } from "../../model/state.ts";
import type { Draft } from "../draft.ts";
import type { PoolView } from "./view.ts";

type Waits = Order["waits"];

const MOST_WAITS = 20;

/**
 * Since when each unfilled node has been waited for. One timer for the order would either start again with each raise,
 * so that a dead pool never failed while pods trickled in, or run on while a healthy pool replaced lost nodes.
 */
export function nextWaits(waits: Waits, arrived: number, unfilled: number, nowMs: number): Waits {
  // What arrives is credited to the oldest wait, and what is taken back comes off the newest.
  let credit = arrived;
  let left = unfilled;
  const next = waits.flatMap(({ sinceMs, count }) => {
    const kept = Math.min(Math.max(0, count - credit), left);
    credit = Math.max(0, credit - count);
    left -= kept;
    return kept > 0 ? { sinceMs, count: kept } : [];
  });
  if (left === 0) return next;
  const merged = next.splice(MOST_WAITS - 1);
  return [...next, { sinceMs: nowMs, count: left + sum(merged, ({ count }) => count) }];
}

export function instanceKey({ id }: Instance): string {
  return digest(id, 10);
}

/**
 * Keeps the list of live instances that are no longer expected to become nodes, each with the time from which it may be
 * removed. They are not room, and they hold up neither the pool's next order nor its scale-down.
 */
export function giveUpOn(
  draft: Draft,
  { pool, unregistered, provisionTimeoutMs }: PoolView,
  hasTimedOut: boolean,
): Instance[] {
  const { nowMs } = draft;
  const saved = draft.saved(pool.id);
  // A cloud's clock is not ours, so an instance from about the time of an open wait shares that wait's fate.
  const waitedSinceMs = (saved.order?.waits[0]?.sinceMs ?? Infinity) - MINUTE_MS;
  const removableAt = (instance: Instance): number | undefined => {
    const { state, createdAtMs } = instance;
    const isLate = state === "starting" || nowMs - (createdAtMs ?? 0) > provisionTimeoutMs - MINUTE_MS;
    const known = saved.givenUp?.[instanceKey(instance)];
    if (known !== undefined || (hasTimedOut && isLate)) return known ?? nowMs;
    // It may have been a node a moment ago, so it gets a whole timeout to show up again.
    const isOld =
      createdAtMs !== undefined && createdAtMs < Math.min(waitedSinceMs, nowMs - provisionTimeoutMs - MINUTE_MS);
    return isOld ? nowMs + provisionTimeoutMs : undefined;
  };
  const given = unregistered.flatMap((instance) => {
    const atMs = removableAt(instance);
    return atMs === undefined ? [] : { instance, atMs };
  });
  if (given.length > 0)
    saved.givenUp = Object.fromEntries(given.map(({ instance, atMs }) => [instanceKey(instance), atMs]));
  else delete saved.givenUp;
  return given.map(({ instance }) => instance);
}
