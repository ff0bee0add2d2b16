import { groupBy, sum } from "../../model/collections.ts";
import type { PodHold } from "../../model/hold.ts";
import type { Node } from "../../model/node.ts";
import type { Pod } from "../../model/pod.ts";
import type { WriteReason } from "../../model/reasons.ts";
import type { HoldStatus, PendingStatus } from "../../model/status.ts";
import { counted } from "../../model/words.ts";
import type { Draft } from "../draft.ts";
import { type Floor, floorsOf, heldPods } from "../holds.ts";
import type { Observation } from "../observation.ts";
import { noteOrder, type PoolStanding } from "../pools/orders.ts";
import { SETTLING_MS } from "../pools/phase.ts";
import { expireRequests, openRequests, serveRequest } from "../requests.ts";
import { Room } from "../room.ts";
import { buyReplacements } from "../shrink/consolidation/buying.ts";
import { askingPods, isExpendable } from "./demand.ts";
import { explainExcused, explainGroups } from "./explain.ts";
import { copies } from "./groups.ts";
import { Market } from "./market.ts";
import { servePods } from "./round.ts";

export interface Growth {
  pending: PendingStatus[];
  holds: HoldStatus[];
  /** The draining nodes that demand has been seated on, by name. */
  needed: Set<string>;
}

const PURPOSES: Partial<Record<WriteReason, string>> = {
  "below-minimum": "to reach its minimum",
  "pending-pods": "for pending pods",
  hold: "for a hold",
  consolidation: "to replace other nodes",
  "provisioning-request": "for a ProvisioningRequest",
};

/** One plan for all demand: minimums, floors, pending pods, holds, and last the ProvisioningRequests. */
export function planGrowth(draft: Draft, observation: Observation, pools: readonly PoolStanding[]): Growth {
  const { config, nowMs } = draft;
  const asking = askingPods(observation.unscheduled, config, nowMs);
  const market = new Market(draft, observation, pools, roomFor(draft, observation, pools, asking));

  const tenants = new Map(market.room.draining.map((host) => [host, host.pods.size]));

  const floors = floorsOf(observation, pools, config);
  for (const standing of pools) market.raise(standing, standing.min, "below-minimum");
  for (const { view, hold } of floors) {
    const standing = pools.find((candidate) => candidate === view);
    if (standing) market.raise(standing, hold.count, "hold");
  }

  const { groups, deferred } = servePods(draft, observation, market, asking);
  const pending = [
    ...explainGroups(draft, observation, market, groups, deferred),
    ...explainExcused(draft, observation.unscheduled),
  ];
  const held = serveHolds(draft, observation, market);
  if (!draft.state.paused.cluster)
    for (const request of openRequests(draft, observation.requests)) serveRequest(draft, market, request);

  buyReplacements(draft, observation, market);
  placeOrders(draft, market);
  if (market.purchases.length === 0 && groups.every((group) => group.left === 0)) delete draft.state.spillingSinceMs;
  const needed = new Set([...tenants].flatMap(([host, count]) => (host.pods.size > count ? host.node.name : [])));
  return { pending, needed, holds: [...floors.map((floor) => floorStatus(floor, market)), ...held] };
}

/** The scheduler takes an expendable pod's room at once, if it may, so only on a new node is that room a help. */
function roomFor(draft: Draft, observation: Observation, pools: readonly PoolStanding[], asking: readonly Pod[]): Room {
  const counts = (pod: Pod, node: Node): boolean =>
    !isExpendable(pod, draft.config) || (asking.length > 0 && draft.nowMs - node.createdAtMs > SETTLING_MS);
  return new Room(observation, pools, draft.state, counts);
}

function serveHolds(draft: Draft, observation: Observation, market: Market): HoldStatus[] {
  const booked = [...expireRequests(draft, observation)].flatMap(([request, holds]) =>
    holds.map((hold) => ({ hold, groups: copies(hold.pod, hold.count), mayBuy: request.atomic })),
  );
  const held = [...booked, ...heldPods(observation).map((entry) => ({ ...entry, mayBuy: true }))];
  market.seat(held.flatMap(({ groups }) => groups));
  market.buy(
    held.flatMap(({ groups, mayBuy }) => (mayBuy ? groups : [])),
    "hold",
  );
  return held.map(({ hold, groups }) =>
    holdStatus(
      hold,
      `room for ${counted(hold.count, "pod")}`,
      sum(groups, (group) => group.left),
    ),
  );
}

function floorStatus({ hold, view }: Floor, market: Market): HoldStatus {
  const standing = market.pools.find((candidate) => candidate === view);
  const size = standing
    ? standing.target - standing.missing + standing.placeholders + market.budget.bought(standing)
    : 0;
  const asks = `${counted(hold.count, "node")} of ${hold.pool}${standing ? "" : ", which names no pool"}`;
  return holdStatus(hold, asks, Math.max(0, hold.count - size));
}

function holdStatus({ key, source, expiresAtMs }: Floor["hold"] | PodHold, asks: string, unmet: number): HoldStatus {
  return { key, source, asks, unmet, expiresAtMs };
}

/** Turns the purchases into one resize for each pool. A pool whose last write is unsettled keeps its share waiting. */
function placeOrders(draft: Draft, market: Market): void {
  for (const [standing, purchases] of groupBy(market.purchases, (purchase) => purchase.standing)) {
    const { pool, missing } = standing;
    if (standing.unsettled || draft.saved(pool.id).order?.failure) {
      draft.lookAgainIn(500);
      continue;
    }
    const to = pool.target + purchases.length;
    const detail = [...groupBy(purchases, ({ reason }) => reason)]
      .map(([reason, alike]) => `${alike.length} ${PURPOSES[reason] ?? reason}`)
      .join(", ");
    const change = { pool: pool.id, from: pool.target, to, reason: purchases[0].reason, detail };
    if (!draft.write({ kind: "grow", createsPool: pool.origin === "offered", ...change })) continue;
    const order = noteOrder(draft, standing, to, missing + purchases.length);
    order.ours = true;
    order.tracedFromMs ??= draft.nowMs;
  }
  for (const standing of market.pools) {
    const { pool, resend } = standing;
    if (!resend) continue;
    // Bounds or limits have been lowered since, so the resize is left to lapse.
    if (market.budget.isOverdrawn(standing)) delete draft.saved(pool.id).write;
    else
      draft.write({
        kind: "grow",
        isRepeat: true,
        createsPool: pool.origin === "offered",
        pool: pool.id,
        from: resend.from,
        to: resend.to,
        reason: resend.reason,
        detail: "sent again, as the first try got no answer",
      });
  }
}
