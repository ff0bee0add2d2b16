import type { Ask } from "../config/holds.ts";
import type { Demand, StoredHold } from "./store.ts";

/** What one source's holds ask for together. */
export class Usage {
  #holds = 0;
  #pods = 0;
  #nodes = 0;
  readonly #floors = new Map<string, number>();

  add(ask: Ask): void {
    this.#holds++;
    if ("pods" in ask) {
      this.#pods += ask.pods;
    } else {
      const rise = this.#rise(ask.pool, ask.nodes);
      this.#nodes += rise;
      if (rise > 0) this.#floors.set(ask.pool, ask.nodes);
    }
  }

  /** Names the cap that one more hold would pass. */
  excess({ ask, caps }: Pick<Demand, "ask" | "caps">): string | undefined {
    if (this.#holds >= caps.maxHolds) return `maxHolds (${caps.maxHolds})`;
    if ("pods" in ask) return this.#pods + ask.pods > caps.maxPods ? `maxPods (${caps.maxPods})` : undefined;
    return this.#nodes + this.#rise(ask.pool, ask.nodes) > caps.maxNodes ? `maxNodes (${caps.maxNodes})` : undefined;
  }

  /** Floors under one pool do not add up. */
  #rise(pool: string, nodes: number): number {
    return Math.max(0, nodes - (this.#floors.get(pool) ?? 0));
  }
}

/**
 * Separate processes can each admit the hold that fills a cap. This is what makes the cap exact all the same:
 * holds count in the order given, and one that does not fit waits until earlier ones end.
 */
export function withinCaps(holds: readonly StoredHold[]): StoredHold[] {
  const usages = new Map<string, Usage>();
  return holds.filter((hold) => {
    const usage = usages.get(hold.source) ?? new Usage();
    usages.set(hold.source, usage);
    if (usage.excess(hold)) return false;
    usage.add(hold.ask);
    return true;
  });
}
