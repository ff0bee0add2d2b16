import type { Pod } from "../../model/pod.ts";
import { likelyHost } from "../../scheduling/scoring.ts";
import type { Host, Snapshot } from "../../scheduling/snapshot.ts";
import { hasPeerRules } from "../grow/groups.ts";
import { listPrice } from "../pools/settings.ts";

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
  /** For each shape, how many destinations are known to have too little left for it. */
  readonly #tooFull = new Map<string, number>();
  readonly #gone = new Set<Host>();

  constructor(snapshot: Snapshot, destinations: readonly Host[], needsRoom: (pod: Pod) => boolean) {
    this.#snapshot = snapshot;
    this.#destinations = destinations;
    this.#needsRoom = needsRoom;
  }

  /** Removes the node if its pods can be fitted elsewhere somehow. Otherwise returns a pod that cannot. */
  removeTightly(host: Host): Pod | undefined {
    // What is learned about full nodes stands only if the moves that filled them do.
    const learned = new Map<string, number>();
    const stranded = this.#remove(host, (pod) => {
      const { key, requests } = pod.shape;
      const { cpu = -Infinity, memory = -Infinity } = requests;
      let full = learned.get(key) ?? this.#tooFull.get(key) ?? 0;
      for (let index = full; index < this.#destinations.length; index++) {
        const other = this.#destinations[index];
        if (!other) break;
        const hasRoom =
          other.freeCpu >= cpu && other.freeMemory >= memory && other.freePods > 0 && !this.#gone.has(other);
        if (hasRoom && other !== host && !this.#snapshot.misfit(pod, other)) {
          learned.set(key, full);
          return other;
        }
        if (index === full && other !== host && (!hasRoom || !hasPeerRules(pod))) full++;
      }
      return undefined;
    });
    if (!stranded) for (const [key, full] of learned) this.#tooFull.set(key, full);
    return stranded;
  }

  /** The same, with each pod going where the scheduler would likely put it. It spreads them, so this is the harder test. */
  removeAsScheduled(host: Host): Pod | undefined {
    const others = this.#destinations.filter((other) => other !== host && !this.#gone.has(other));
    return this.#remove(host, (pod) => likelyHost(this.#snapshot, pod, others));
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
