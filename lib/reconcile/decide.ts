import type { State } from "../model/state.ts";
import type { Observation } from "../planning/observation.ts";
import { type Plan, plan } from "../planning/plan.ts";
import type { Cluster } from "./cluster.ts";
import type { Provider } from "./provider.ts";
import { readHints } from "./read-pools.ts";

/** Plans, and if that would buy anything, asks the clouds what they expect to deliver and plans again. */
export async function decide(
  cluster: Cluster,
  observation: Observation,
  state: State,
  owners: ReadonlyMap<string, Provider>,
  deadlineMs: number,
): Promise<Plan> {
  const first = plan(observation, state, cluster.config);
  if (!first.actions.some(({ kind }) => kind === "grow")) return first;
  const candidates = first.pools.flatMap(({ pool, barred, target, max }) => (barred || target >= max ? [] : pool));
  const hints = await readHints(cluster, owners, candidates, deadlineMs);
  const saysSomething = [...hints.values()].some(({ outOfStock, quotas }) => outOfStock || quotas?.length);
  return saysSomething ? plan({ ...observation, hints }, state, cluster.config) : first;
}
