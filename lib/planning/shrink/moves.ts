import type { Pod, PodShape } from "../../model/pod.ts";
import type { MisfitReason } from "../../model/reasons.ts";
import { entry } from "../../scheduling/maps.ts";
import { likelyHost } from "../../scheduling/scoring.ts";
import type { Host, Snapshot } from "../../scheduling/snapshot.ts";
import { listPrice } from "../pools/settings.ts";

/** These hold for every pod with the same `Search`, however many more pods are moved. */
const LASTING_MISFITS: readonly MisfitReason[] = [
  "insufficient-resources",
  "too-many-pods",
  "cordoned",
  "untolerated-taint",
  "node-selector",
];

/** In a large cluster the scheduler, too, scores only some hundreds of the nodes. */
const MOST_SCORED = 250;

/** How far the destinations have been searched for one kind of pod, so that a full node is looked at only once. */
interface Search {
  next: number;
  /** Those before `next` that may still take one. */
  open: Set<Host>;
}

export function largestFirst(pods: Iterable<Pod>): Pod[] {
  return [...pods]
    .map((pod) => ({ pod, size: listPrice(pod.shape.requests) }))
    .sort((a, b) => b.size - a.size)
    .map(({ pod }) => pod);
}

/** Takes nodes out of a snapshot one after another, so that no two removals count on the same room. */
export class Mover {
  readonly #snapshot: Snapshot;
  readonly #needsRoom: (pod: Pod) => boolean;
  /** Where pods may go, best first. */
  readonly #destinations: readonly Host[];
  readonly #searches = new Map<string, Search>();
  readonly #searchesByShape = new Map<PodShape, Search>();
  readonly #gone = new Set<Host>();

  constructor(snapshot: Snapshot, destinations: readonly Host[], needsRoom: (pod: Pod) => boolean) {
    this.#snapshot = snapshot;
    this.#destinations = destinations;
    this.#needsRoom = needsRoom;
  }

  /** Removes the node if its pods can be fitted elsewhere somehow. Otherwise returns a pod that cannot. */
  removeTightly(host: Host): Pod | undefined {
    const searches = new Set<Search>();
    const filled = new Set<Host>();
    const stranded = this.#remove(host, (pod) => {
      const search = this.#searchFor(pod.shape);
      const found = this.#firstFit(search, pod, host);
      searches.add(search);
      if (found) filled.add(found);
      return found;
    });
    // These have their room back, and may have been written off meanwhile.
    if (stranded) for (const { open } of searches) for (const other of filled) open.add(other);
    return stranded;
  }

  /**
   * The same, with each pod going where the scheduler would likely put it. It spreads them, so this is the harder test.
   * There must be room left for the pods of `margin` too, which are not kept.
   */
  removeAsScheduled(host: Host, margin: readonly Pod[]): Pod | undefined {
    const others = this.#destinations.filter((other) => other !== host && !this.#gone.has(other));
    const stride = Math.ceil(others.length / MOST_SCORED);
    const sample = others.filter((_, index) => index % stride === 0);
    const choose = (pod: Pod): Host | undefined =>
      likelyHost(this.#snapshot, pod, sample) ?? likelyHost(this.#snapshot, pod, others);
    return this.#remove(host, choose, margin);
  }

  #firstFit(search: Search, pod: Pod, from: Host): Host | undefined {
    const { open } = search;
    const cpu = pod.shape.requests.cpu || -Infinity;
    const memory = pod.shape.requests.memory || -Infinity;
    const hasRoom = (host: Host): boolean => host.freeCpu >= cpu && host.freeMemory >= memory;
    const takesPod = (host: Host): boolean => {
      if (host === from) return false;
      const isOut = !hasRoom(host) || this.#gone.has(host);
      const misfit = isOut ? undefined : this.#snapshot.misfit(pod, host);
      if (isOut || (misfit && LASTING_MISFITS.includes(misfit.reason))) open.delete(host);
      return !isOut && !misfit;
    };
    for (const host of open) if (takesPod(host)) return host;
    for (let host; (host = this.#destinations[search.next]);) {
      search.next++;
      if (host !== from && !hasRoom(host)) continue;
      open.add(host);
      if (takesPod(host)) return host;
    }
    return undefined;
  }

  /** Shapes that differ only in their namespace, volumes or peers share one, as the pods of a StatefulSet do. */
  #searchFor(shape: PodShape): Search {
    return entry(this.#searchesByShape, shape, ({ requests, tolerations, nodeSelector, nodeAffinity }) => {
      const key = JSON.stringify([requests, tolerations, nodeSelector, nodeAffinity]);
      return entry(this.#searches, key, () => ({ next: 0, open: new Set<Host>() }));
    });
  }

  #remove(host: Host, find: (pod: Pod) => Host | undefined, margin: readonly Pod[] = []): Pod | undefined {
    const snapshot = this.#snapshot;
    const isStranded = (pod: Pod): boolean => {
      const destination = find(pod);
      if (destination) snapshot.place(pod, destination);
      return !destination;
    };
    const pods = largestFirst([...host.pods].filter(this.#needsRoom));
    const start = snapshot.checkpoint();
    snapshot.removeNode(host);
    let stranded = pods.find(isStranded);
    const moved = snapshot.checkpoint();
    stranded ??= margin.find(isStranded);
    snapshot.rollback(stranded ? start : moved);
    if (!stranded) this.#gone.add(host);
    return stranded;
  }
}
