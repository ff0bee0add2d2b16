import type { Group } from "./groups.ts";
import type { NodeKind } from "./offer.ts";

/** With more groups than this, a sample of them fills a node about as well. */
const MOST_CANDIDATES = 64;

/** How many pods of each group one node would take, and what they are worth together. */
export interface Filling {
  counts: Map<Group, number>;
  worth: number;
}

interface Candidate {
  group: Group;
  /** Its requests as shares of the node, in the order of the filler's resources. */
  shares: number[];
}

/** Estimates how well nodes of one kind can be filled. It weighs amounts only; seating checks every rule. */
export class Filler {
  readonly #kind: NodeKind;
  readonly #groups: readonly Group[];
  readonly #names: string[];
  #drawn = 0;
  #sample: Candidate[] = [];
  #last?: { seed: Group; filling: Filling };

  constructor(kind: NodeKind, groups: readonly Group[]) {
    this.#kind = kind;
    this.#groups = groups;
    this.#names = Object.keys(kind.free).filter((name) => kind.empty.free(name) > 0);
  }

  /** A good load for one node that holds a pod of `seed`; undefined when none fits. */
  fill(seed: Group): Filling | undefined {
    if (this.#kind.misfit(seed)) return undefined;
    if (this.#last?.seed === seed && isStillPossible(this.#last.filling)) return this.#last.filling;
    this.#restock();
    const first = this.#candidate(seed);
    const load = new Load(first.shares.length);
    load.add(first, 1);
    // Pods with nowhere else to go, or that matter more, come before those that merely fill the gaps.
    const isPeer = ({ group }: Candidate): boolean =>
      group.choices <= seed.choices && group.pod.shape.priority >= seed.pod.shape.priority;
    load.fillFrom([first, ...this.#sample.filter(isPeer)]);
    load.fillFrom(this.#sample.filter((candidate) => !isPeer(candidate)));
    this.#last = { seed, filling: load };
    return load;
  }

  /** Draws from all along the groups, so that the sample has large pods and small. */
  #restock(): void {
    this.#sample = this.#sample.filter(({ group }) => group.left > 0);
    const stride = Math.ceil(this.#groups.length / MOST_CANDIDATES);
    for (; this.#sample.length < MOST_CANDIDATES && this.#drawn < stride * MOST_CANDIDATES; this.#drawn++) {
      const group = this.#groups[(this.#drawn % MOST_CANDIDATES) * stride + Math.floor(this.#drawn / MOST_CANDIDATES)];
      if (group && group.left > 0 && !this.#kind.misfit(group)) this.#sample.push(this.#candidate(group));
    }
  }

  #candidate(group: Group): Candidate {
    const { requests } = group.pod.shape;
    const shareOf = (name: string): number =>
      (name === "pods" ? 1 : (requests[name] ?? 0)) / this.#kind.empty.free(name);
    return { group, shares: this.#names.map(shareOf) };
  }
}

function isStillPossible({ counts }: Filling): boolean {
  for (const [group, count] of counts) if (group.left < count) return false;
  return true;
}

class Load implements Filling {
  readonly counts = new Map<Group, number>();
  worth = 0;
  readonly #free: number[];

  constructor(dimensions: number) {
    // A hair over the whole node, so that rounding in the shares cannot turn an exact fit away.
    this.#free = Array.from({ length: dimensions }, () => 1 + 1e-9);
  }

  add({ group, shares }: Candidate, count: number): void {
    this.counts.set(group, (this.counts.get(group) ?? 0) + count);
    this.worth += group.worth * count;
    shares.forEach((share, index) => (this.#free[index] = (this.#free[index] ?? 0) - share * count));
  }

  /** Keeps taking the pod that points most nearly the way the free room does: large ones first, in balance. */
  fillFrom(candidates: Candidate[]): void {
    while (candidates.length > 0) {
      let best = -1;
      let bestScore = -1;
      let kept = 0;
      for (const candidate of candidates) {
        const score = this.#score(candidate.shares);
        if (score < 0) continue;
        if (score > bestScore) [best, bestScore] = [kept, score];
        candidates[kept++] = candidate;
      }
      candidates.length = kept;
      const chosen = candidates[best];
      if (!chosen) return;
      const allowed = Math.min(chosen.group.left, chosen.group.perNode) - (this.counts.get(chosen.group) ?? 0);
      const fitting = Math.min(...chosen.shares.map((share, index) => (this.#free[index] ?? 0) / share));
      // Half at a time leaves room to restore the balance, in few steps.
      const count = Math.min(allowed, Math.max(1, Math.floor(fitting / 2)));
      if (count > 0) this.add(chosen, count);
      if (count >= allowed) candidates.splice(best, 1);
    }
  }

  /** Negative when the pod does not fit. */
  #score(shares: readonly number[]): number {
    let score = 0;
    for (let index = 0; index < shares.length; index++) {
      const share = shares[index] ?? 0;
      const free = this.#free[index] ?? 0;
      if (share > free) return -1;
      score += share * free;
    }
    return score;
  }
}
