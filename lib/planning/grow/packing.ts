import { groupBy, minBy, sum } from "../../model/collections.ts";
import type { Host } from "../../scheduling/snapshot.ts";
import { Filler, type Filling } from "./filling.ts";
import { byUrgency, type Group } from "./groups.ts";
import type { Layout } from "./layout.ts";
import { areAlike, type Offer } from "./offer.ts";

/** Up to this many nodes, the greedy choice of the last ones can matter enough to try each pool alone as well. */
const FEW_NODES = 12;
/** A purchase this small is one resize of the smallest like pool; the next purchase evens the zones out. */
const UNSPLIT_NODES = 2;

/** Seats the groups on open nodes, and takes the cheapest mix of offers that it finds for the rest. */
export function packCheapest(layout: Layout, groups: readonly Group[], offers: readonly Offer[]): void {
  const start = layout.mark();
  const attempt = (
    chosen: readonly Offer[],
  ): { offers: readonly Offer[]; nodes: number; left: number; cost: number } => {
    const taken = pack(layout, groups, chosen);
    const left = sum(groups, (group) => group.left * group.worth);
    return { offers: chosen, nodes: taken.length, left, cost: sum(taken, (offer) => offer.pricePerHour) };
  };
  const mixed = attempt(offers);
  if (mixed.nodes < 2 || mixed.nodes > FEW_NODES || offers.length < 2) return;
  layout.undo(start);

  const families = groupBy(offers, (offer) => offers.find((other) => areAlike(offer, other))).values();
  const isTiny = mixed.nodes <= UNSPLIT_NODES;
  const pools = groupBy(
    offers.toSorted((a, b) => a.size() - b.size()),
    (offer) => offer.poolId,
  ).values();
  let best = mixed;
  for (const alone of isTiny ? pools : families) {
    const tried = attempt(alone);
    layout.undo(start);
    const savesEnough = isTiny && best === mixed && tried.nodes <= UNSPLIT_NODES ? -1e-9 : 1e-9;
    if (tried.left <= mixed.left && best.cost - tried.cost > savesEnough) best = tried;
  }
  pack(layout, groups, best.offers);
}

/** Takes a node whenever a pod has no seat: the kind that its fellows can fill best for the price. */
export function pack(layout: Layout, groups: readonly Group[], offers: readonly Offer[]): Offer[] {
  const waiting = groups.filter((group) => group.left > 0).sort(byUrgency);
  const fillers = new Map(offers.map((offer) => [offer, new Filler(offer.kind, waiting)]));
  const taken: Offer[] = [];
  // A pod with affinity may be waiting for one that is seated after it.
  const followers = waiting.filter(({ pod }) => pod.shape.affinity.length > 0);
  for (const seed of [...waiting, ...followers]) {
    let blocked = layout.seatAll(seed, layout.open);
    while (seed.left > 0) {
      const opened = openBest(layout, seed, fillers);
      if (!opened) break;
      taken.push(opened.offer);
      blocked = layout.seatAll(seed, [...blocked, opened.host]);
    }
  }
  return taken;
}

interface Choice {
  offer: Offer;
  filling: Filling;
  /** Worth seated for each unit of price. */
  value: number;
}

function openBest(
  layout: Layout,
  seed: Group,
  fillers: ReadonlyMap<Offer, Filler>,
): { offer: Offer; host: Host } | undefined {
  let choices: Choice[] = [];
  for (const [offer, filler] of fillers) {
    const filling = offer.isAvailable() ? filler.fill(seed) : undefined;
    if (filling) choices.push({ offer, filling, value: filling.worth / (offer.pricePerHour + 1e-12) });
  }
  for (let choice = choose(choices); choice; choice = choose(choices)) {
    const { offer, filling } = choice;
    const before = layout.mark();
    const host = offer.take();
    if (layout.seat(seed, host)) {
      layout.openUp(host);
      for (const [group, count] of filling.counts) {
        for (let seated = Number(group === seed); seated < count && layout.seat(group, host);) seated++;
      }
      return { offer, host };
    }
    layout.undo(before);
    choices = choices.filter((other) => other !== choice);
  }
  return undefined;
}

function choose(choices: readonly Choice[]): Choice | undefined {
  const bestValue = Math.max(...choices.map(({ value }) => value));
  // At equal value a larger node leaves fewer gaps.
  const best = minBy(
    choices.filter(({ value }) => value >= bestValue * (1 - 1e-6)),
    ({ filling }) => -filling.worth,
  );
  const alike = choices.filter(({ offer, value }) => best && areAlike(offer, best.offer) && value >= bestValue * 0.9);
  return minBy(alike, ({ offer }) => offer.size());
}
