import { minBy } from "../../model/collections.ts";
import { Filler, type Filling } from "./filling.ts";
import type { Group } from "./groups.ts";
import { areAlike, familiesOf, type Offer } from "./offer.ts";

/** How many families are weighed for each node of a large purchase: those that did best when they last were. */
const CONTENDERS = 4;
/** Until this many nodes are picked, all families are. */
const FEW = 32;
/** A family that is passed over looks this much better each time, so that it is weighed again before long. */
const AGEING = 1.004;

export interface Choice {
  offer: Offer;
  filling: Filling;
  /** Worth seated for each unit of price. */
  value: number;
}

interface Family {
  members: { offer: Offer; filler: Filler }[];
  promise: number;
}

/** Picks the kind of each next node. */
export class Picker {
  readonly #families: Family[];
  #picks = 0;

  constructor(offers: readonly Offer[], waiting: readonly Group[]) {
    this.#families = familiesOf(offers).map((alike) => ({
      members: alike.map((offer) => ({ offer, filler: new Filler(offer.kind, waiting) })),
      promise: Infinity,
    }));
  }

  /** The offers that could take a pod of `seed`, best first. */
  *choicesFor(seed: Group): Generator<Choice> {
    for (const family of this.#families) family.promise *= AGEING;
    const isLarge = this.#picks++ >= FEW;
    const unweighed = isLarge ? this.#families.toSorted((a, b) => b.promise - a.promise) : [...this.#families];
    while (unweighed.length > 0) {
      let choices = unweighed.splice(0, isLarge ? CONTENDERS : Infinity).flatMap((family) => weigh(family, seed));
      for (let choice = choose(choices); choice; choice = choose(choices)) {
        yield choice;
        choices = choices.filter((other) => other !== choice);
      }
    }
  }
}

function weigh(family: Family, seed: Group): Choice[] {
  const choices = family.members.flatMap(({ offer, filler }) => {
    const filling = offer.isAvailable() ? filler.fill(seed) : undefined;
    return filling ? { offer, filling, value: filling.worth / (offer.pricePerHour + 1e-12) } : [];
  });
  if (choices.length > 0) family.promise = Math.max(...choices.map(({ value }) => value));
  return choices;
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
