import type { Node } from "../model/node.ts";
import type { Pod, PodShape, PodTerm, Spread } from "../model/pod.ts";
import { type Labels, labelOf } from "../model/selector.ts";
import type { Host } from "./host.ts";
import { bump, entry } from "./maps.ts";
import { selectsNode, untoleratedTaint } from "./node-rules.ts";
import { HostIndex, matchesPod, type PodQuery, QueryIndex } from "./pod-query.ts";
import { Tally } from "./tally.ts";

/** The nodes that take part in a spread. Constraints that differ only in the pods they count share one. */
export interface Territory {
  id: number;
  includes(node: Node): boolean;
  topologyKey: string;
  /** How many nodes each domain has. */
  domains: Map<string, number>;
}

/** The placed pods that have one anti-affinity term. */
interface Repellers {
  term: PodTerm;
  tally: Tally;
}

interface Counter {
  accepts: (pod: Pod, node: Node, isNominee: boolean) => boolean;
  tally: Tally;
}

/** Counts placed pods by topology domain. Each count is made when a rule first needs it, and then kept current. */
export class Census {
  readonly #hosts: ReadonlyMap<string, Host>;
  readonly #namespaces: ReadonlyMap<string, Labels>;
  readonly #hostIndex: HostIndex;
  readonly #tallies = new Map<string, Tally>();
  readonly #counters = new QueryIndex<Counter>();
  readonly #territories = new Map<string, Territory>();
  readonly #repellersByTerm = new Map<PodTerm, Repellers>();
  readonly #repellersByText = new Map<string, Repellers>();
  readonly #repellers = new QueryIndex<Repellers>();

  constructor(hosts: ReadonlyMap<string, Host>, namespaces: ReadonlyMap<string, Labels>) {
    this.#hosts = hosts;
    this.#namespaces = namespaces;
    this.#hostIndex = new HostIndex(hosts);
  }

  /** Rises whenever `repelling` may have a new answer. */
  get repellerVersion(): number {
    return this.#repellersByText.size;
  }

  countNode(node: Node, change: 1 | -1): void {
    for (const territory of this.#territories.values()) countDomain(territory, node, change);
  }

  countPod(pod: Pod, host: Host, change: 1 | -1, isNominee: boolean): void {
    for (const term of pod.shape.antiAffinity) this.#repellersOf(term).tally.count(host.node, change);
    if (this.#tallies.size === 0) return;
    this.#hostIndex.count(pod, host, change);
    for (const counter of this.#counters.candidates(pod)) {
      if (counter.accepts(pod, host.node, isNominee)) counter.tally.count(host.node, change);
    }
  }

  matches(query: PodQuery, pod: Pod): boolean {
    return matchesPod(query, pod, this.#namespaces);
  }

  /** The pods that match `term` and all of `together`, by the domains of `term`. */
  matching(term: PodTerm, together: readonly PodTerm[] = [term]): Tally {
    return this.#tally(JSON.stringify([term.topologyKey, together]), term, term.topologyKey, (pod) =>
      together.every((each) => this.matches(each, pod)),
    );
  }

  /** The pods whose own anti-affinity keeps `pod` out of their domain. */
  repelling(pod: Pod): Tally[] {
    return this.#repellers.candidates(pod).flatMap(({ term, tally }) => (this.matches(term, pod) ? tally : []));
  }

  territory(shape: PodShape, { topologyKey, honorsNodeAffinity, honorsTaints }: Spread): Territory {
    const keys = shape.spread.map((each) => each.topologyKey);
    const selection = honorsNodeAffinity && [shape.nodeSelector, shape.nodeAffinity];
    const text = JSON.stringify([topologyKey, keys, selection, honorsTaints && shape.tolerations]);
    return entry(this.#territories, text, () => {
      const includes = (node: Node): boolean =>
        keys.every((key) => labelOf(node.labels, key) !== undefined) &&
        (!honorsNodeAffinity || selectsNode(shape, node)) &&
        (!honorsTaints || !untoleratedTaint(shape, node));
      const territory = { id: this.#territories.size, includes, topologyKey, domains: new Map<string, number>() };
      for (const { node } of this.#hosts.values()) countDomain(territory, node, 1);
      return territory;
    });
  }

  /** The pods that a spread constraint counts. Unlike everywhere else, an empty selector counts only nominees. */
  spreading(namespace: string, { selector }: Spread, territory: Territory): Tally {
    const query = { namespaces: [namespace], selector };
    const accepts = (pod: Pod, node: Node, isNominee: boolean): boolean =>
      (isNominee || (selector?.length !== 0 && pod.deletesAtMs === undefined)) &&
      this.matches(query, pod) &&
      territory.includes(node);
    return this.#tally(JSON.stringify([territory.id, query]), query, territory.topologyKey, accepts);
  }

  /** `accepts` must take no pod that `query` does not match. */
  #tally(text: string, query: PodQuery, topologyKey: string, accepts: Counter["accepts"]): Tally {
    return entry(this.#tallies, text, () => {
      const tally = new Tally(topologyKey);
      for (const { node, pods } of this.#hostIndex.candidates(query)) {
        for (const pod of pods) if (accepts(pod, node, false)) tally.count(node, 1);
      }
      if (query.selector) this.#counters.add(query, { accepts, tally });
      return tally;
    });
  }

  #repellersOf(term: PodTerm): Repellers {
    return entry(this.#repellersByTerm, term, () =>
      entry(this.#repellersByText, JSON.stringify(term), () => {
        const repellers = { term, tally: new Tally(term.topologyKey) };
        this.#repellers.add(term, repellers);
        return repellers;
      }),
    );
  }
}

function countDomain(territory: Territory, node: Node, change: 1 | -1): void {
  const domain = labelOf(node.labels, territory.topologyKey);
  if (domain !== undefined && territory.includes(node)) bump(territory.domains, domain, change);
}
