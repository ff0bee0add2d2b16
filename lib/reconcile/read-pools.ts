import { matchesPool } from "../config/match.ts";
import type { Failure, Hint, Pool } from "../model/pool.ts";
import type { Note } from "../model/reasons.ts";
import type { Order, State } from "../model/state.ts";
import type { Overview } from "../planning/observation.ts";
import { shortfallOf } from "../planning/pools/orders.ts";
import type { Cluster } from "./cluster.ts";
import type { Listing, Provider } from "./provider.ts";

/** One cloud that hangs must not keep the others' pools waiting for long. */
export const CLOUD_READ_MS = 10_000;
const HINTS_MS = 700;

export interface PoolReading extends Pick<Overview, "pools" | "unreadable" | "orderFailures" | "warnings"> {
  /** By pool id. */
  owners: ReadonlyMap<string, Provider>;
}

export async function readPools(cluster: Cluster, state: State, deadlineMs: number): Promise<PoolReading> {
  const byMs = Math.min(deadlineMs, cluster.platform.clock.now() + CLOUD_READ_MS);
  const orderFailures = new Map<string, Failure>();
  const warnings: Note[] = [];
  const read = async (provider: Provider): Promise<Listing & { provider: Provider; failure?: Failure }> => {
    const listing = await provider.listPools(byMs);
    if (!listing.ok) return { provider, pools: [], unreadable: [], failure: listing.failure };
    await Promise.all(
      listing.value.pools.map(async (pool) => {
        const { failure, warning } = await checkOrder(cluster, provider, pool, state.pools[pool.id]?.order, byMs);
        if (failure) orderFailures.set(pool.id, failure);
        if (warning) warnings.push(warning);
      }),
    );
    return { provider, ...listing.value };
  };
  const listings = await Promise.all(cluster.providers.map(read));

  // Two entries under `providers` may reach the same pool, which is still one pool.
  const pools = [...new Map(listings.flatMap((listing) => listing.pools).map((pool) => [pool.id, pool])).values()];
  const owners = new Map(listings.flatMap(({ provider, pools }) => pools.map((pool) => [pool.id, provider])));
  const named = listings.flatMap(({ unreadable }) => unreadable);
  const known = [...pools, ...named];
  const unmatched = cluster.config.pools.filter(({ match }) => !known.some((pool) => matchesPool(match, pool)));
  // Many users have rights to only part of a cloud, which matters only when a pool seems to be missing.
  const missesPool =
    unmatched.length > 0 || Object.keys(state.pools).some((id) => !known.some((pool) => pool.id === id));
  const unlisted = listings.flatMap(({ provider, failure, incomplete }) => {
    const cause = failure ?? (missesPool ? incomplete : undefined);
    return cause ? { name: provider.name, failure: cause } : [];
  });
  for (const { match } of unlisted.length > 0 ? [] : unmatched) {
    warnings.push({ reason: "misconfigured", detail: `the entry "${match}" under pools matches no pool` });
  }
  return { pools, owners, unreadable: [...named, ...unlisted], orderFailures, warnings };
}

/** Asks the cloud whether the pool's unfilled target has failed. Not being able to ask is no news. */
export async function checkOrder(
  { kube }: Cluster,
  provider: Provider,
  pool: Pool,
  order: Order | undefined,
  deadlineMs: number,
): Promise<{ failure?: Failure; warning?: Note }> {
  if (order?.failure || pool.barred?.reason === "not-ours" || shortfallOf(pool) === 0) return {};
  const ageMs = order?.tracedFromMs === undefined ? undefined : kube.now() - order.tracedFromMs;
  const found = await provider.findFailure(pool, { ageMs, receipt: order?.receipt }, deadlineMs);
  return found.ok ? found.value : {};
}

export async function readHints(
  { providers, platform }: Cluster,
  owners: ReadonlyMap<string, Provider>,
  pools: readonly Pool[],
  deadlineMs: number,
): Promise<Map<string, Hint>> {
  const byMs = Math.min(deadlineMs, platform.clock.now() + HINTS_MS);
  const answers = await Promise.all(
    providers.map((provider) =>
      provider.hints(
        pools.filter(({ id }) => owners.get(id) === provider),
        byMs,
      ),
    ),
  );
  return new Map(answers.flatMap((answer) => [...answer]));
}
