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
    const filled = new Set<Host>();
    return this.#remove(host, (pod) => {
      const found = this.#firstFit(pod, host, filled);
      if (found) filled.add(found);
      return found;
    });
  }

  /** The same, with each pod going where the scheduler would likely put it. It spreads them, so this is the harder test. */
  removeAsScheduled(host: Host): Pod | undefined {
    const others = this.#destinations.filter((other) => other !== host && !this.#gone.has(other));
    return this.#remove(host, (pod) => likelyHost(this.#snapshot, pod, others));
  }

  /** The nodes in `filled` get their room back if this removal fails, so they are not written off. */
  #firstFit(pod: Pod, from: Host, filled: ReadonlySet<Host>): Host | undefined {
    const search = this.#searchFor(pod.shape);
    const { cpu = 0, memory = 0 } = pod.shape.requests;
    const judge = (host: Host): "fits" | "later" | "never" => {
      if (host === from) return "later";
      const isFull = (cpu > 0 && host.freeCpu < cpu) || (memory > 0 && host.freeMemory < memory);
      if (!isFull && this.#gone.has(host)) return "never";
      const reason = isFull ? "insufficient-resources" : this.#snapshot.misfit(pod, host)?.reason;
      if (!reason) return "fits";
      return (isFull || LASTING_MISFITS.includes(reason)) && !filled.has(host) ? "never" : "later";
    };
    for (const host of search.open) {
      const answer = judge(host);
      if (answer === "fits") return host;
      if (answer === "never") search.open.delete(host);
    }
    for (let host; (host = this.#destinations[search.next]);) {
      search.next++;
      const answer = judge(host);
      if (answer !== "never") search.open.add(host);
      if (answer === "fits") return host;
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

  #remove(host: Host, find: (pod: Pod) => Host | undefined): Pod | undefined {
    const snapshot = this.#snapshot;
    const pods = largestFirst([...host.pods].filter(this.#needsRoom));
    const checkpoint = snapshot.checkpoint();
    snapshot.removeNode(host);
    for (const pod of pods) {
      const destination = find(pod);
      if (!destination) {
        snapshot.rollback(checkpoint);
        return pod;
      }
      snapshot.place(pod, destination);
    }
    this.#gone.add(host);
    return undefined;
  }
}
