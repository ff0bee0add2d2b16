import type { Pod, PodTerm } from "../model/pod.ts";
import { type Labels, labelOf, type Requirement } from "../model/selector.ts";
import type { Host } from "./host.ts";
import { bump, entry } from "./maps.ts";
import { matchesSelector } from "./selectors.ts";

/** Picks pods by namespace and label. */
export type PodQuery = Omit<PodTerm, "topologyKey">;

export function matchesPod(query: PodQuery, pod: Pod, namespaces: ReadonlyMap<string, Labels>): boolean {
  const { namespace } = pod.shape;
  const inScope =
    query.namespaces.includes(namespace) ||
    (query.namespaceSelector !== undefined &&
      matchesSelector(query.namespaceSelector, namespaces.get(namespace) ?? {}));
  return inScope && matchesSelector(query.selector, pod.labels);
}

/** The requirements that name the values which a matching pod can have, so that an index can serve them. */
function lookups({ selector = [] }: PodQuery): Requirement[] {
  return selector.filter(({ operator }) => operator === "In");
}

/** No namespace or label key is empty, so this stands for all of them. */
const ANY = "";

/** Files items under queries, to find for a pod the few that might match it. */
export class QueryIndex<Item> {
  /** By namespace, label key and value. */
  readonly #shelves = new Map<string, Map<string, Map<string, Item[]>>>();

  add(query: PodQuery, item: Item): void {
    for (const namespace of new Set(query.namespaceSelector ? [ANY] : query.namespaces)) {
      const byKey = entry(this.#shelves, namespace, () => new Map());
      const crowding = ({ key, values }: Requirement): number => byKey.get(key)?.get(values[0] ?? "")?.length ?? 0;
      const [{ key, values } = { key: ANY, values: [ANY] }] = lookups(query).sort((a, b) => crowding(a) - crowding(b));
      const byValue = entry(byKey, key, () => new Map());
      for (const value of new Set(values)) entry(byValue, value, () => []).push(item);
    }
  }

  /** Every item whose query matches the pod, once, and maybe some more. */
  candidates(pod: Pod): Item[] {
    const found: Item[] = [];
    for (const namespace of [pod.shape.namespace, ANY]) {
      for (const [key, byValue] of this.#shelves.get(namespace) ?? []) {
        const value = key === ANY ? ANY : labelOf(pod.labels, key);
        if (value !== undefined) for (const item of byValue.get(value) ?? []) found.push(item);
      }
    }
    return found;
  }
}

/** How many pods each host has, by the value of one label. */
type Whereabouts = Map<string, Map<Host, number>>;

/** Finds for a query the few hosts that might hold a matching pod. */
export class HostIndex {
  readonly #hosts: ReadonlyMap<string, Host>;
  /** By label key, for the keys that were asked about. Namespaces are kept under `ANY`. */
  readonly #byKey = new Map<string, Whereabouts>();

  constructor(hosts: ReadonlyMap<string, Host>) {
    this.#hosts = hosts;
  }

  count(pod: Pod, host: Host, change: 1 | -1): void {
    for (const [key, whereabouts] of this.#byKey) record(whereabouts, key, pod, host, change);
  }

  candidates(query: PodQuery): Iterable<Host> {
    if (!query.selector) return [];
    const scope = query.namespaceSelector ? [] : [{ key: ANY, values: query.namespaces }];
    const choices = [...scope, ...lookups(query)].map(({ key, values }) => {
      const whereabouts = entry(this.#byKey, key, () => this.#survey(key));
      const groups = values.flatMap((value) => whereabouts.get(value) ?? []);
      return { groups, size: groups.reduce((sum, group) => sum + group.size, 0) };
    });
    const [fewest] = choices.sort((a, b) => a.size - b.size);
    return fewest ? new Set(fewest.groups.flatMap((group) => [...group.keys()])) : this.#hosts.values();
  }

  #survey(key: string): Whereabouts {
    const whereabouts: Whereabouts = new Map();
    for (const host of this.#hosts.values()) for (const pod of host.pods) record(whereabouts, key, pod, host, 1);
    return whereabouts;
  }
}

function record(whereabouts: Whereabouts, key: string, pod: Pod, host: Host, change: 1 | -1): void {
  const value = key === ANY ? pod.shape.namespace : labelOf(pod.labels, key);
  if (value === undefined) return;
  const hosts = entry(whereabouts, value, () => new Map());
  bump(hosts, host, change);
}
