import { groupBy } from "../../model/collections.ts";
import type { Order } from "../../model/state.ts";
import type { Host } from "../../scheduling/snapshot.ts";
import type { Draft } from "../draft.ts";
import type { PoolStanding } from "../pools/orders.ts";
import { type Blueprint, ZoneTally } from "../room.ts";
import type { Layout } from "./layout.ts";
import type { NodeKind, Offer } from "./offer.ts";

/** Live orders of pools that could not be read. They count as they last stood, until they would have timed out. */
export function unreadableOrders(draft: Draft, pools: readonly PoolStanding[]): { poolId: string; order: Order }[] {
  return Object.entries(draft.state.pools).flatMap(([poolId, { order }]) => {
    const isLive = order && !order.failure && draft.nowMs < order.timesOutAtMs;
    return isLive && !pools.some(({ pool }) => pool.id === poolId) ? { poolId, order } : [];
  });
}

export interface Placeholders {
  poolId: string;
  count: number;
  pricePerHour: number;
  blueprint: Blueprint;
  zones: ZoneTally;
}

export function unreadablePlaceholders(draft: Draft, pools: readonly PoolStanding[]): Placeholders[] {
  return unreadableOrders(draft, pools).flatMap(({ poolId, order: { template, unfilled } }) =>
    template
      ? { poolId, count: unfilled, pricePerHour: 1, blueprint: { template }, zones: new ZoneTally(template, []) }
      : [],
  );
}

/**
 * Adds a pool's placeholders to the cluster and offers them, so that pods are seated on what is on its way by the same
 * steps that chose it.
 */
export function offerPlaceholders(
  layout: Layout,
  { poolId, count, pricePerHour, blueprint, zones }: Placeholders,
  picture: {
    addNode(blueprint: Blueprint, zone?: string): Host;
    kindOf(blueprint: Blueprint, zone?: string): NodeKind;
  },
): Offer[] {
  const placed = Array.from({ length: count }, () => {
    const zone = zones.emptiest();
    zones.add(zone, 1);
    return { zone, host: picture.addNode(blueprint, zone) };
  });
  return [...groupBy(placed, ({ zone }) => zone)].map(([zone, waiting]) => {
    let taken = 0;
    return {
      poolId,
      kind: picture.kindOf(blueprint, zone),
      pricePerHour,
      size: () => taken,
      most: () => waiting.length - taken,
      isAvailable: () => taken < waiting.length,
      take() {
        layout.onUndo(() => taken--);
        return (waiting[taken++] ?? waiting[0]).host;
      },
    };
  });
}
