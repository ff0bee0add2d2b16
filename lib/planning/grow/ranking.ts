import { groupBy } from "../../model/collections.ts";
import type { Note, PoolReason } from "../../model/reasons.ts";
import type { Draft } from "../draft.ts";
import type { Observation } from "../observation.ts";
import { activeBackoff } from "../pools/backoff.ts";
import type { PoolStanding } from "../pools/orders.ts";

export type Refusal = Note<PoolReason> & { retryAtMs?: number };

/** Why the pool may not grow at all just now. */
export function growthBar(draft: Draft, { pool, barred }: PoolStanding): Refusal | undefined {
  if (barred) return barred;
  const saved = draft.saved(pool.id);
  const backoff = activeBackoff(saved.backoff, draft.nowMs);
  if (backoff && backoff.ceiling === undefined) {
    return {
      reason: "backoff",
      detail: `${backoff.failure.kind}: ${backoff.failure.message}`,
      retryAtMs: backoff.untilMs,
    };
  }
  const failure = saved.order?.failure;
  // A smaller step can wait the moment that its give-back takes. Nothing else waits on a failed order.
  const isLeaving = backoff && saved.write?.kind === "give-back" && saved.write.error === undefined;
  return failure && !isLeaving
    ? { reason: "backoff", detail: `its failed order is still open: ${failure.message}` }
    : undefined;
}

/**
 * The pools that may grow, in tiers: demand goes to a later tier only when the earlier ones cannot take it.
 * `waitingSince` gives the age of the oldest demand that a pool could serve.
 */
export function rankPools(
  draft: Draft,
  { hints }: Observation,
  pools: readonly PoolStanding[],
  waitingSince: (standing: PoolStanding) => number,
): PoolStanding[][] {
  const shortages = Object.entries(draft.state.pools).flatMap(([id, { backoff }]) => {
    const scope = activeBackoff(backoff, draft.nowMs)?.failure.scope;
    return scope === undefined ? [] : { id, scope };
  });
  const ranked = pools
    .filter((standing) => !growthBar(draft, standing))
    .map((standing) => {
      const { pool, priority } = standing;
      const { backoff } = draft.saved(pool.id);
      const isSmallerStep = activeBackoff(backoff, draft.nowMs) !== undefined;
      // A pool that has failed this demand goes behind every pool that has not, and behind those that failed earlier.
      const hadTurnAtMs =
        backoff && !isSmallerStep && waitingSince(standing) <= backoff.failedAtMs ? backoff.failedAtMs : 0;
      const isSuspect =
        hints.get(pool.id)?.outOfStock ||
        shortages.some(({ id, scope }) => id !== pool.id && pool.scopes.includes(scope));
      return { standing, rank: [hadTurnAtMs, Number(pool.origin === "offered"), Number(isSuspect), -priority] };
    })
    .sort(
      (a, b) => a.rank.map((value, index) => value - (b.rank[index] ?? 0)).find((difference) => difference !== 0) ?? 0,
    );
  return [...groupBy(ranked, ({ rank }) => rank.join()).values()].map((tier) => tier.map(({ standing }) => standing));
}
