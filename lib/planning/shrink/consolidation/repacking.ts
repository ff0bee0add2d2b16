import { minBy } from "../../../model/collections.ts";
import type { Pod } from "../../../model/pod.ts";
import type { Host } from "../../../scheduling/snapshot.ts";
import { Filler } from "../../grow/filling.ts";
import { byUrgency, type Group, groupPods } from "../../grow/groups.ts";
import type { Layout } from "../../grow/layout.ts";
import type { Offer } from "../../grow/offer.ts";

/** A new node with the pods that are meant for it. */
export interface Load {
  offer: Offer;
  host: Host;
  pods: Pod[];
}

/**
 * Packs the pods onto new nodes as tightly as it can, taking from a later tier only what the earlier ones cannot give.
 * Scale-up cannot count on such a packing; a consolidation can, since it shows the scheduler one node at a time.
 */
export function repack(layout: Layout, pods: readonly Pod[], tiers: readonly (readonly Offer[])[]): Load[] | undefined {
  const groups = groupPods(pods, true).sort(byUrgency);
  const loads: Load[] = [];
  for (const offers of tiers) {
    const fillers = new Map(offers.map((offer) => [offer, new Filler(offer.kind, groups)]));
    for (const seed of groups) {
      for (let load; seed.left > 0 && (load = loadBest(layout, seed, groups, fillers));) loads.push(load);
    }
  }
  return groups.every((group) => group.left === 0) ? loads : undefined;
}

/** Takes the node that holds a pod of `seed` and the most worth for its price. */
function loadBest(
  layout: Layout,
  seed: Group,
  groups: readonly Group[],
  fillers: ReadonlyMap<Offer, Filler>,
): Load | undefined {
  const choices = [...fillers].flatMap(([offer, filler]) => {
    const filling = offer.isAvailable() ? filler.fill(seed) : undefined;
    return filling ? { offer, filling, value: filling.worth / (offer.pricePerHour + 1e-12) } : [];
  });
  while (choices.length > 0) {
    const bestValue = Math.max(...choices.map(({ value }) => value));
    // At equal value a larger node leaves fewer gaps, and the smallest of like pools evens the zones out.
    const equals = choices.filter(({ value }) => value >= bestValue * 0.999);
    const best = minBy(equals, ({ offer, filling }) => offer.size() * 1e-9 - filling.worth);
    if (!best) break;
    const before = layout.mark();
    const load: Load = { offer: best.offer, host: best.offer.take(), pods: [] };
    for (const [group, count] of best.filling.counts) seatOn(layout, load, group, count);
    if (seed.seats.at(-1) === load.host) {
      // Rules between pods may have left room that the estimate gave away.
      for (const group of groups) seatOn(layout, load, group, group.left);
      return load;
    }
    layout.undo(before);
    choices.splice(choices.indexOf(best), 1);
  }
  return undefined;
}

function seatOn(layout: Layout, { host, pods }: Load, group: Group, count: number): void {
  for (const pod of group.pods.slice(group.seats.length, group.seats.length + count)) {
    if (!layout.seat(group, host)) return;
    pods.push(pod);
  }
}
