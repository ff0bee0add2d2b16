import { sum } from "../../model/collections.ts";
import { resourceScore, spreadScore } from "../../scheduling/scoring.ts";
import type { Group } from "./groups.ts";
import type { NodeKind } from "./offer.ts";

/** For each trial, how many batches the nodes arrive in. The scheduler tries every pod between two batches. */
const BATCHES = [1, 1, 2, 3, 5, 100, 100, 100];
const GOLDEN_RATIO = (Math.sqrt(5) - 1) / 2;

export interface Want {
  group: Group;
  count: number;
}

export interface Supply {
  kind: NodeKind;
  pricePerHour: number;
}

interface Item {
  /** Numbers its group. */
  owner: number;
  worth: number;
  cpu: number;
  memory: number;
  /** For each supply, whether it fits an empty node. */
  fits: boolean[];
}

interface Trial {
  queue: Item[];
  batches: number;
  /** For each supply, where its nodes fall in the order of arrival. */
  offsets: number[];
}

/**
 * Plays kube-scheduler against a purchase, on amounts alone. It takes pods in the order of its queue and spreads them,
 * so it leaves some over that would fit on paper. That order and the nodes' are known only roughly, so several are tried.
 */
export class Forecast {
  /** How often a pod has been tried on a node: the measure of work done. */
  steps = 0;
  readonly #supplies: readonly Supply[];
  readonly #owners: number;
  readonly #trials: Trial[];

  /** Each wanted pod must fit some supply. */
  constructor(wants: readonly Want[], supplies: readonly Supply[]) {
    this.#supplies = supplies;
    this.#owners = wants.length;
    const items = wants.map(({ group, count }, owner) => {
      const { cpu = 0, memory = 0 } = group.pod.shape.requests;
      const fits = supplies.map(({ kind }) => !kind.misfit(group));
      return { group, count, item: { owner, worth: group.worth, cpu, memory, fits } };
    });
    // Planning is pure, so every plan draws the same numbers.
    let seed = 1;
    const random = (): number => (seed = (seed * 48_271) % 2_147_483_647) / 2_147_483_647;
    this.#trials = BATCHES.map((batches) => ({
      batches,
      offsets: supplies.map(random),
      queue: queueOf(items, random),
    }));
  }

  /** The mean hourly cost of nodes for the pods that so many nodes of each supply leave over. */
  topUpCost(counts: readonly number[]): number {
    return sum(this.#trials, (trial) => this.#topUp(this.#leftOver(counts, trial))) / this.#trials.length;
  }

  #leftOver(counts: readonly number[], { queue, batches, offsets }: Trial): Item[] {
    const bins = this.#supplies
      .flatMap(({ kind }, supply) =>
        Array.from({ length: counts[supply] ?? 0 }, (_, index) => ({
          bin: new Bin(supply, kind, this.#owners),
          turn: ((offsets[supply] ?? 0) + index * GOLDEN_RATIO) % 1,
        })),
      )
      .sort((a, b) => a.turn - b.turn)
      .map(({ bin }) => bin);
    const perBatch = Math.ceil(bins.length / batches);
    let waiting = queue;
    for (let start = 0; start < bins.length; start += perBatch) {
      // Earlier nodes have already turned these pods away.
      const batch = bins.slice(start, start + perBatch);
      this.steps += waiting.length * batch.length;
      waiting = waiting.filter((item) => !place(item, batch));
    }
    return waiting;
  }

  /** Buys one node at a time: the one that the head of the queue fills best for its price. */
  #topUp(items: readonly Item[]): number {
    let cost = 0;
    for (let waiting = items; waiting.length > 0;) {
      let best = { value: -1, pricePerHour: 0, left: [] as Item[] };
      for (const [supply, { kind, pricePerHour }] of this.#supplies.entries()) {
        const bin = new Bin(supply, kind, 0);
        const left = waiting.filter((item) => !(bin.takes(item) && bin.add(item)));
        const value = bin.worth / (pricePerHour + 1e-12);
        if (value > best.value) best = { value, pricePerHour, left };
      }
      this.steps += waiting.length * this.#supplies.length;
      cost += best.pricePerHour;
      waiting = best.left;
    }
    return cost;
  }
}

/** By priority, then by the second of the scheduler's first verdict. Within a second, like pods tend to be together. */
function queueOf(items: readonly (Want & { item: Item })[], random: () => number): Item[] {
  return items
    .flatMap(({ group: { pod, pods }, count, item }) => {
      const startMs = 667 * random();
      return Array.from({ length: count }, (_, index) => {
        const judgedAtMs = pods[Math.floor((index * pods.length) / count)]?.unschedulableSinceMs ?? 0;
        return { item, priority: pod.shape.priority, atMs: judgedAtMs + startMs + 333 * random() };
      });
    })
    .sort((a, b) => b.priority - a.priority || a.atMs - b.atMs)
    .map(({ item }) => item);
}

function place(item: Item, bins: readonly Bin[]): boolean {
  let most = 0;
  for (const bin of bins) if (bin.takes(item)) most = Math.max(most, bin.siblingsOf(item));
  let best: Bin | undefined;
  let bestScore = -Infinity;
  for (const bin of bins) {
    const score = bin.takes(item) ? bin.score(item) + spreadScore(bin.siblingsOf(item), most) : -Infinity;
    if (score > bestScore) {
      best = bin;
      bestScore = score;
    }
  }
  return best?.add(item) ?? false;
}

/** A new node, and what is free on it. */
class Bin {
  worth = 0;
  readonly #supply: number;
  readonly #kind: NodeKind;
  readonly #siblings: number[];
  #cpu: number;
  #memory: number;
  #pods: number;

  constructor(supply: number, kind: NodeKind, owners: number) {
    this.#supply = supply;
    this.#kind = kind;
    this.#siblings = Array<number>(owners).fill(0);
    this.#cpu = kind.empty.freeCpu;
    this.#memory = kind.empty.freeMemory;
    this.#pods = kind.empty.freePods;
  }

  takes({ cpu, memory, fits }: Item): boolean {
    return (
      (cpu <= this.#cpu || cpu === 0) &&
      (memory <= this.#memory || memory === 0) &&
      this.#pods > 0 &&
      fits[this.#supply] === true
    );
  }

  siblingsOf({ owner }: Item): number {
    return this.#siblings[owner] ?? 0;
  }

  score({ cpu, memory }: Item): number {
    const { freeCpu, freeMemory } = this.#kind.empty;
    return resourceScore((this.#cpu - cpu) / freeCpu, (this.#memory - memory) / freeMemory);
  }

  add(item: Item): true {
    this.#cpu -= item.cpu;
    this.#memory -= item.memory;
    this.#pods--;
    this.worth += item.worth;
    if (item.owner < this.#siblings.length) this.#siblings[item.owner] = this.siblingsOf(item) + 1;
    return true;
  }
}
