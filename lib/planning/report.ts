import { sum } from "../model/collections.ts";
import type { Note } from "../model/reasons.ts";
import type { PoolStatus, Report } from "../model/status.ts";
import type { Draft } from "./draft.ts";
import type { Growth } from "./grow/grow.ts";
import type { Observation } from "./observation.ts";
import { activeBackoff } from "./pools/backoff.ts";
import type { PoolStanding } from "./pools/orders.ts";
import { isHealthy } from "./repair.ts";

export function reportOf(
  draft: Draft,
  observation: Observation,
  pools: readonly PoolStanding[],
  growth: Growth,
): Report {
  const { nodes, unscheduled, unreadable, warnings, nowMs } = observation;
  const starting = new Set(
    pools.flatMap(({ members }) => members.flatMap(({ node, phase }) => (phase === "starting" ? node : []))),
  );
  const ready = nodes.filter((node) => node.ready && !starting.has(node)).length;
  const longUnregistered = sum(
    pools,
    ({ unregistered, provisionTimeoutMs }) =>
      unregistered.filter(({ createdAtMs = nowMs }) => nowMs - createdAtMs >= provisionTimeoutMs).length,
  );
  const mistakes = pools.flatMap(({ pool, barred, entry }) => {
    const isOurs = pool.optedIn || entry;
    const isMistake = barred?.reason === "misconfigured" || (isOurs && barred?.reason === "other-autoscaler");
    return barred && isMistake ? { reason: barred.reason, detail: `${pool.name}: ${barred.detail}` } : [];
  });
  return {
    nodes: {
      ready,
      starting: starting.size,
      unready: nodes.length - ready - starting.size,
      unregistered: sum(pools, ({ unregistered }) => unregistered.length) - longUnregistered,
      longUnregistered,
      cpuMillis: sum(nodes, ({ capacity }) => capacity.cpu ?? 0),
      memoryBytes: sum(nodes, ({ capacity }) => capacity.memory ?? 0),
    },
    healthy: isHealthy(nodes, pools),
    limits: draft.config.limits,
    pools: pools.map((standing) => poolStatus(draft, standing)),
    unschedulablePods: unscheduled.filter((pod) => pod.unschedulableSinceMs !== undefined).length,
    pending: growth.pending,
    holds: growth.holds,
    problems: [
      ...unreadable.map(({ name, failure }) => ({ reason: "unreadable", detail: `${name}: ${failure.message}` })),
      ...warnings,
      ...mistakes,
      ...contests(growth),
      ...draft.problems,
    ],
  };
}

/** Pods that we buy for while another autoscaler may be doing the same in a pool of its own. */
function contests({ pending }: Growth): Note[] {
  const rivals = pending.flatMap(({ reason, pools }) =>
    reason === "scale-up" ? pools.filter((pool) => pool.reason === "other-autoscaler") : [],
  );
  return [...new Set(rivals.map(({ pool }) => pool))].map((pool) => ({
    reason: "other-autoscaler",
    detail: `${pool} has another autoscaler, which buys for the same pods if they fit there; keep them apart with taints or selectors`,
  }));
}

function poolStatus(draft: Draft, standing: PoolStanding): PoolStatus {
  const { pool, target, min, max, priority, pricePerHour, barred, members, missing } = standing;
  const count = (wanted: string): number => members.filter(({ phase }) => phase === wanted).length;
  const backoff = activeBackoff(draft.saved(pool.id).backoff, draft.nowMs);
  return {
    id: pool.id,
    name: pool.name,
    kind: pool.kind,
    origin: pool.origin,
    target,
    ready: count("usable"),
    unfilled: missing + count("starting"),
    min,
    max,
    priority,
    pricePerHour,
    barred,
    backoff: backoff && {
      untilMs: backoff.untilMs,
      failures: backoff.failures,
      kind: backoff.failure.kind,
      message: backoff.failure.message,
    },
  };
}
