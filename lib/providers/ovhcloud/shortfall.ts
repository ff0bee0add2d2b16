import { SECOND_MS } from "../../model/duration.ts";
import { type Failure, isLive, type Pool } from "../../model/pool.ts";
import type { OrderTrace } from "../../reconcile/provider.ts";
import type { Api } from "./api.ts";
import { failureIn } from "./instances.ts";
import type { Reader } from "./reader.ts";

/** How long a resize has to start machines before an error that may be older than it is blamed. */
const SETTLE_MS = 30 * SECOND_MS;

/** An error on the pool or the cluster counts only while some ordered node has neither a machine nor its own error. */
export async function findShortfallFailure(
  { api, reader }: { api: Api; reader: Reader },
  pool: Pool,
  { ageMs = Infinity, receipt }: OrderTrace,
  deadlineMs: number,
): Promise<Failure | undefined> {
  if (!hasUnexplainedShortfall(pool)) return undefined;
  const settled = ageMs >= SETTLE_MS;
  const [reading, cluster] = await Promise.all([
    reader.one(pool.id, deadlineMs),
    settled ? api.cluster(deadlineMs).catch(() => undefined) : undefined,
  ]);
  if (!reading || "offer" in reading || !hasUnexplainedShortfall(reading.pool)) return undefined;
  const { status } = reading.record;
  const ofPool = settled || status !== receipt ? failureIn(status, `pool ${pool.name}`) : undefined;
  const ofCluster = cluster && failureIn(cluster.status, `cluster ${cluster.name}`);
  // Any other error of the cluster may be another pool's.
  return ofPool ?? (ofCluster?.kind === "quota" ? ofCluster : undefined);
}

function hasUnexplainedShortfall({ instances, target }: Pool): boolean {
  const explained = instances.filter((one) => one.state === "failed" || (isLive(one) && one.providerIds.length > 0));
  return explained.length < target;
}
