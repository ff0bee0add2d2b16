import type { Pod } from "../../../model/pod.ts";
import type { Wave } from "../../../model/state.ts";
import { likelyHost } from "../../../scheduling/scoring.ts";
import type { Host } from "../../../scheduling/snapshot.ts";
import type { Room } from "../../room.ts";
import { podKey } from "../blockers.ts";
import { needsRoom } from "../ground.ts";
import { largestFirst } from "../moves.ts";

/** A wave, with its new node as the snapshot has it. */
export interface Landing {
  wave: Wave;
  host: Host;
}

/**
 * Moves the pods of the `old` nodes in the snapshot, one by one, as the waves will. A pod that has no wave, or no longer
 * fits in its own, takes any gap on a new node, or else goes ahead of them all to the nodes that stay.
 */
export function rehearse(
  { snapshot, usable }: Room,
  old: readonly Host[],
  landings: readonly Landing[],
): { waves: Wave[]; stranded?: Pod } {
  const homes = new Map(old.flatMap((host) => [...host.pods].filter(needsRoom).map((pod) => [pod, host])));
  const keyed = largestFirst(homes.keys()).map((pod) => ({ pod, key: podKey(pod) }));
  const move = (pod: Pod, choose: () => Host | undefined): boolean => {
    const home = homes.get(pod);
    if (!home) return false;
    const checkpoint = snapshot.checkpoint();
    snapshot.unplace(pod, home);
    const destination = choose();
    if (destination) snapshot.place(pod, destination);
    else snapshot.rollback(checkpoint);
    return destination !== undefined && homes.delete(pod);
  };
  const moveTo = (host: Host, pods: typeof keyed): string[] =>
    pods.filter(({ pod }) => move(pod, () => (snapshot.misfit(pod, host) ? undefined : host))).map(({ key }) => key);

  const planned = landings.map(({ wave, host }) => {
    const own = keyed.filter(({ key }) => wave.pods.includes(key));
    return { wave, host, pods: moveTo(host, own) };
  });
  const waves = planned.map(({ wave, host, pods }) => ({ ...wave, pods: [...pods, ...moveTo(host, keyed)] }));
  if (homes.size === 0) return { waves };

  const involved = new Set([...old, ...landings.map(({ host }) => host)]);
  const staying = usable.filter((host) => !involved.has(host));
  const ahead = keyed.filter(({ pod }) => move(pod, () => likelyHost(snapshot, pod, staying)));
  const [stranded] = homes.keys();
  return { waves: [{ pods: ahead.map(({ key }) => key) }, ...waves], stranded };
}
