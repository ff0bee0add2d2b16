import type { Node } from "../model/node.ts";
import type { Pod } from "../model/pod.ts";
import type { MisfitReason, Note } from "../model/reasons.ts";
import type { Census, Territory } from "./census.ts";
import { matchesSelector } from "./selectors.ts";
import type { Tally } from "./tally.ts";

type Misfit = Note<MisfitReason>;

interface Rule {
  tally: Tally;
  broken: Misfit;
}

interface SpreadRule extends Rule {
  territory: Territory;
  minDomains: number;
  /** How far the node's domain may be above the emptiest before the pod joins it. */
  slack: number;
}

const REPELLED: Misfit = { reason: "pod-anti-affinity", detail: "Another pod's anti-affinity keeps it away" };

/** Spread, affinity and anti-affinity for the pods of one shape and one set of labels, tied to a census's counts. */
export class NeighbourRules {
  readonly #pod: Pod;
  readonly #census: Census;
  readonly #spread: SpreadRule[];
  readonly #affinity: Rule[];
  readonly #attractsItself: boolean;
  readonly #antiAffinity: Rule[];
  #repellers: Tally[] = [];
  #repellerVersion = 0;

  constructor(pod: Pod, census: Census) {
    const { shape } = pod;
    this.#pod = pod;
    this.#census = census;
    this.#spread = shape.spread.map((spread) => {
      const territory = census.territory(shape, spread);
      return {
        tally: census.spreading(shape.namespace, spread, territory),
        broken: { reason: "topology-spread", detail: `It would break its spread over ${spread.topologyKey}` },
        territory,
        minDomains: spread.minDomains,
        slack: spread.maxSkew - (matchesSelector(spread.selector, pod.labels) ? 1 : 0),
      };
    });
    this.#affinity = shape.affinity.map((term) => ({
      tally: census.matching(term, shape.affinity),
      broken: { reason: "pod-affinity", detail: `No pod that it must be near is in the same ${term.topologyKey}` },
    }));
    this.#attractsItself = shape.affinity.every((term) => census.matches(term, pod));
    this.#antiAffinity = shape.antiAffinity.map((term) => ({
      tally: census.matching(term),
      broken: { reason: "pod-anti-affinity", detail: `A pod that it must avoid is in the same ${term.topologyKey}` },
    }));
  }

  misfit(node: Node): Misfit | undefined {
    return this.#skewed(node) ?? this.#alone(node) ?? this.#repelled(node);
  }

  #skewed(node: Node): Misfit | undefined {
    for (const { tally, territory, minDomains, slack, broken } of this.#spread) {
      const pods = tally.around(node);
      if (pods === undefined) return broken;
      if (pods <= slack) continue;
      const domains = territory.domains.size;
      const emptiest = domains < minDomains || tally.occupied < domains ? 0 : tally.lowest;
      if (pods - emptiest > slack) return broken;
    }
    return undefined;
  }

  #alone(node: Node): Misfit | undefined {
    let unmet: Misfit | undefined;
    // The first of a group of pods that attract each other has to start somewhere.
    let isFirst = this.#attractsItself;
    for (const { tally, broken } of this.#affinity) {
      const pods = tally.around(node);
      if (pods === undefined) return broken;
      if (pods === 0) unmet ??= broken;
      if (tally.occupied > 0) isFirst = false;
    }
    return isFirst ? undefined : unmet;
  }

  #repelled(node: Node): Misfit | undefined {
    for (const { tally, broken } of this.#antiAffinity) if (tally.around(node)) return broken;
    if (this.#repellerVersion !== this.#census.repellerVersion) {
      this.#repellerVersion = this.#census.repellerVersion;
      this.#repellers = this.#census.repelling(this.#pod);
    }
    for (const tally of this.#repellers) if (tally.around(node)) return REPELLED;
    return undefined;
  }
}
