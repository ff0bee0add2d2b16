import { seededRandom } from "../../lib/simulation/network.ts";

export class Dice {
  readonly #random: () => number;

  constructor(seed: number) {
    this.#random = seededRandom(seed);
  }

  chance(probability: number): boolean {
    return this.#random() < probability;
  }

  /** Both ends included. */
  between(least: number, most: number): number {
    return least + Math.floor(this.#random() * (most - least + 1));
  }

  seconds(least: number, most: number): number {
    return this.between(least * 1000, most * 1000);
  }

  /** Undefined, in truth, for an empty list. */
  pick<Item>(items: readonly Item[]): Item {
    return items[this.between(0, items.length - 1)]!;
  }

  /** One value for each name. */
  pickEach<Table extends Record<string, readonly unknown[]>>(table: Table) {
    const picked = Object.entries(table).map(([name, values]) => [name, this.pick(values)]);
    return Object.fromEntries(picked) as { [Name in keyof Table]: Table[Name][number] };
  }
}
