import { groupBy } from "../../model/collections.ts";
import { type Pod, podName } from "../../model/pod.ts";
import type { Note, PodReason } from "../../model/reasons.ts";
import type { PendingStatus } from "../../model/status.ts";
import { volumeProblem } from "../../scheduling/node-rules.ts";
import type { Host } from "../../scheduling/snapshot.ts";
import type { Draft } from "../draft.ts";
import type { Observation } from "../observation.ts";
import type { PoolStanding } from "../pools/orders.ts";
import { excuseOf } from "./demand.ts";
import type { Group } from "./groups.ts";
import type { Market } from "./market.ts";
import { growthBar } from "./ranking.ts";

type PoolVerdict = PendingStatus["pools"][number];

function status(pods: readonly Pod[], note: Note<PodReason>, pools: PoolVerdict[] = []): PendingStatus {
  return { reason: note.reason, detail: note.detail, count: pods.length, pods: pods.map(podName), pools };
}

/** The pods that ask for no node, and why. */
export function explainExcused(draft: Draft, unscheduled: readonly Pod[]): PendingStatus[] {
  const excused = unscheduled.flatMap((pod) => {
    const excuse = pod.deletesAtMs === undefined ? excuseOf(pod, draft.config, draft.nowMs) : undefined;
    if (excuse?.untilMs) draft.isDue(excuse.untilMs);
    return excuse ? { pod, excuse } : [];
  });
  return [...groupBy(excused, ({ excuse }) => excuse.detail).values()].map((alike) =>
    status(
      alike.map(({ pod }) => pod),
      alike[0].excuse,
    ),
  );
}

/** What becomes of each group's pods. Those of `deferred` that have no seat are waiting for a round of nodes. */
export function explainGroups(
  draft: Draft,
  observation: Observation,
  market: Market,
  groups: readonly Group[],
  deferred: ReadonlySet<Group>,
): PendingStatus[] {
  const usable = new Set([...market.room.usable, ...market.room.draining]);
  const buyers = new Map(market.purchases.map(({ host, standing }) => [host, standing]));
  const unreadable = observation.unreadable.map(({ name, failure }) => ({
    pool: name,
    reason: "unreadable",
    detail: failure.message,
  }));
  return groups.flatMap((group) => {
    const outcomeOf = (host: Host | undefined): PodReason => {
      if (!host) return deferred.has(group) ? "awaiting-round" : "no-pool-helps";
      if (buyers.has(host)) return "scale-up";
      return usable.has(host) ? "fits-existing-node" : "node-on-its-way";
    };
    const seated = group.pods.map((pod, index) => ({ pod, host: group.seats[index] }));
    return [...groupBy(seated, ({ host }) => outcomeOf(host))].map(([reason, alike]) => {
      const pods = alike.map(({ pod }) => pod);
      const grown = new Set(alike.map(({ host }) => buyers.get(host)));
      const asksPools = reason === "scale-up" || reason === "no-pool-helps";
      const verdictsOf = (): PoolVerdict[] => [
        ...market.pools.map((standing) =>
          verdictOf(draft, market, standing, group, reason === "scale-up" ? grown : undefined),
        ),
        ...unreadable,
      ];
      const verdicts = asksPools ? verdictsOf() : [];
      const detail =
        (reason === "no-pool-helps" && volumeProblem(group.pod, observation.storage)) || describe(reason, verdicts);
      return status(pods, { reason, detail }, verdicts);
    });
  });
}

function describe(reason: PodReason, verdicts: readonly PoolVerdict[]): string {
  if (reason === "fits-existing-node") return "a node has room for it, and the scheduler should place it shortly";
  if (reason === "node-on-its-way") return "a node that has room for it is on its way";
  if (reason === "awaiting-round") return "nodes are on their way, and more are bought if the scheduler leaves it over";
  if (reason === "scale-up")
    return verdicts
      .flatMap(({ reason, pool, detail }) => (reason === "scale-up" ? `${pool} ${detail}` : []))
      .join(", ");
  const counts = [...groupBy(verdicts, (verdict) => verdict.reason)].map(([name, alike]) => `${alike.length} ${name}`);
  return counts.join(", ") || "there are no pools";
}

/** `grown` holds the pools that grow for these pods; it is absent for pods that got nothing. */
function verdictOf(
  draft: Draft,
  market: Market,
  standing: PoolStanding,
  group: Group,
  grown?: ReadonlySet<unknown>,
): PoolVerdict {
  const { pool, target, max, barred } = standing;
  const verdict = (note: Note & { retryAtMs?: number }): PoolVerdict => ({ pool: pool.name, ...note });
  if (grown?.has(standing))
    return verdict({
      reason: "scale-up",
      detail: `${target}->${target + market.budget.bought(standing)} (max: ${max})`,
    });
  const misfits = market.kindsOf(standing).map((kind) => kind.misfit(group));
  const misfit = misfits.includes(undefined) ? undefined : misfits[0];
  // Lifting the bar would not help a pod that does not fit, and a rival's pool is no contest for it.
  if (barred) return verdict((barred.reason !== "not-ours" && misfit) || barred);
  if (misfits.length === 0) {
    return verdict({
      reason: "no-template",
      detail: pool.templateAdvice ?? "its nodes' size is unknown; set resources in its entry under pools",
    });
  }
  const refusal: (Note & { retryAtMs?: number }) | undefined =
    misfit ?? growthBar(draft, standing) ?? market.budget.refusal(standing);
  if (!grown && refusal?.retryAtMs) draft.isDue(refusal.retryAtMs);
  if (refusal) return verdict(refusal);
  return verdict(
    (!grown && misfitAmongPods(market, standing, group)) || {
      reason: "ranked-lower",
      detail: "another pool has a higher priority, is cheaper, or is likelier to deliver",
    },
  );
}

function misfitAmongPods(market: Market, standing: PoolStanding, group: Group): Note | undefined {
  const offer = market.offersOf(standing, "pending-pods").find(({ kind }) => !kind.misfit(group));
  if (!offer?.isAvailable())
    return { reason: "node-selector", detail: "the cloud would put its next nodes in another zone" };
  const before = market.layout.mark();
  const misfit = market.layout.snapshot.misfit(group.pods[group.seats.length] ?? group.pod, offer.take());
  market.layout.undo(before);
  return misfit;
}
