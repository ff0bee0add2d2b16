import type { Cluster } from "./cluster.ts";
import { awaitTurn } from "./lease.ts";
import { stateStore } from "./stores.ts";

/** Stops or restarts all writes, for the pools that `pool` names or for the cluster. Once it returns, no pass is acting. */
export async function setPaused(
  cluster: Cluster,
  pool: string | undefined,
  paused: boolean,
  deadlineMs: number,
): Promise<void> {
  for (;;) {
    const { state, version } = await awaitTurn(cluster, deadlineMs);
    if (pool === undefined) state.paused.cluster = paused;
    else state.paused.pools = [...state.paused.pools.filter((pattern) => pattern !== pool), ...(paused ? [pool] : [])];
    if (await stateStore(cluster).write(state, version, deadlineMs)) return;
  }
}
