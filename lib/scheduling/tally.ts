import type { Node } from "../model/node.ts";
import { labelOf } from "../model/selector.ts";
import { bump } from "./maps.ts";

/** Pods counted by topology domain, which is the value of one node label. */
export class Tally {
  readonly topologyKey: string;
  readonly #pods = new Map<string, number>();
  /** How many domains hold each number of pods. It has few keys, so the lowest is cheap to find. */
  readonly #levels = new Map<number, number>();
  #lowest: number | undefined;

  constructor(topologyKey: string) {
    this.topologyKey = topologyKey;
  }

  /** How many domains hold a pod. */
  get occupied(): number {
    return this.#pods.size;
  }

  /** The fewest pods in a domain that holds any. */
  get lowest(): number {
    return (this.#lowest ??= Math.min(...this.#levels.keys()));
  }

  /** Undefined for a node that is in no domain. */
  around({ labels }: Node): number | undefined {
    const domain = labelOf(labels, this.topologyKey);
    return domain === undefined ? undefined : (this.#pods.get(domain) ?? 0);
  }

  count({ labels }: Node, change: 1 | -1): void {
    const domain = labelOf(labels, this.topologyKey);
    if (domain === undefined) return;
    const level = bump(this.#pods, domain, change);
    if (level !== change) bump(this.#levels, level - change, -1);
    if (level !== 0) bump(this.#levels, level, 1);
    this.#lowest = undefined;
  }
}
