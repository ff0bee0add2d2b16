import { openWindow } from "../../holds/schedule.ts";
import { type Pod, podName } from "../../model/pod.ts";
import type { Draft } from "../draft.ts";
import type { NewDrain } from "../observation.ts";
import type { EvictionRules, Keep } from "./blockers.ts";
import { type Candidate, drainOf } from "./candidates.ts";
import { type Ground, needsRoom } from "./ground.ts";
import { Mover } from "./moves.ts";

/** A dry run at the scheduler's pace costs a look at every node for every pod, so only so many are tried in a scan. */
const MOST_TRIALS = 50;

export function isInWindow({ config, nowMs }: Draft): boolean {
  const { windows } = config.scaleDown;
  return windows.length === 0 || windows.some((window) => openWindow({ ...window, lead: 0 }, nowMs));
}

/** Picks, from the nodes that are ready to go, those that may start now and whose pods the scheduler would really place. */
export function chooseDrains(
  ground: Ground,
  ripe: readonly Candidate[],
): { start: Map<string, NewDrain>; destinations: Set<string> } {
  const { draft, market, verdicts } = ground;
  const { snapshot, usable } = market.room;
  const turns = new Turns(ground);
  const before = new Map(usable.map((host) => [host, host.pods.size]));
  const mover = new Mover(snapshot, usable, needsRoom);
  const start = new Map<string, NewDrain>();
  const isOpen = isInWindow(draft);
  let trials = 0;
  // Empty nodes go first, or pods would be moved onto them.
  for (const candidate of ripe.toSorted((a, b) => Number(a.pods.length > 0) - Number(b.pods.length > 0))) {
    const { node, pods, isBroken } = candidate;
    const host = snapshot.hosts.get(node.name);
    let keep = isOpen || isBroken ? turns.refusal(pods) : OUTSIDE_WINDOW;
    if (!keep && pods.length > 0 && ++trials > MOST_TRIALS) keep = AWAITING_TURN;
    const stranded = !keep && host ? mover.removeAsScheduled(host) : undefined;
    if (stranded)
      keep = {
        reason: "pods-do-not-fit",
        detail: `the scheduler would likely leave pod ${podName(stranded)} without room`,
      };
    verdicts.set(
      node.name,
      keep ?? {
        reason: "unneeded",
        detail: pods.length > 0 ? `its ${pods.length} pod(s) fit on other nodes` : "it is empty",
      },
    );
    if (keep) continue;
    turns.take(pods);
    const cause = isBroken ? "unready" : pods.length > 0 ? "underutilized" : "empty";
    start.set(node.name, drainOf(candidate, cause));
  }
  const grown = usable.filter((host) => !start.has(host.node.name) && host.pods.size > (before.get(host) ?? 0));
  return { start, destinations: new Set(grown.map(({ node }) => node.name)) };
}

export const OUTSIDE_WINDOW: Keep = {
  reason: "unneeded-outside-window",
  detail: "no window of scaleDown.windows is open",
};
const AWAITING_TURN: Keep = { reason: "unneeded-awaiting-turn", detail: "other nodes are leaving first" };

/** Limits how many nodes leave at once. */
class Turns {
  readonly #rules: EvictionRules;
  #nodes: number;
  #drains: number;
  /** Workloads with no budget that are losing a pod. They lose the pods of one node at a time. */
  readonly #exposed = new Set<string | undefined>();

  constructor({ draft, observation, rules }: Ground) {
    const { maxNodesAtOnce, maxDrainsAtOnce } = draft.config.scaleDown;
    this.#rules = rules;
    this.#nodes = maxNodesAtOnce;
    // Their pods would land on the nodes that a consolidation is about to empty or to fill.
    this.#drains = draft.state.consolidation ? 0 : maxDrainsAtOnce;
    for (const [name, { pods }] of Object.entries(draft.state.drains)) {
      this.#nodes--;
      this.#drains -= Number(pods.length > 0);
      this.#expose(observation.podsByNode.get(name) ?? []);
    }
  }

  refusal(pods: readonly Pod[]): Keep | undefined {
    if (this.#nodes < 1 || (pods.length > 0 && this.#drains < 1)) return AWAITING_TURN;
    const twin = pods.find(({ controller }) => controller && this.#exposed.has(controller.uid));
    return (
      twin && {
        ...AWAITING_TURN,
        detail: `another pod of ${twin.controller?.name}, which has no disruption budget, is moving first`,
      }
    );
  }

  take(pods: readonly Pod[]): void {
    this.#nodes--;
    this.#drains -= Number(pods.length > 0);
    this.#expose(pods);
  }

  #expose(pods: readonly Pod[]): void {
    for (const pod of pods)
      if (pod.role === "workload" && this.#rules.budgetsOf(pod).length === 0) this.#exposed.add(pod.controller?.uid);
  }
}
