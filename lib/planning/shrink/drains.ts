import { formatDuration, MINUTE_MS } from "../../model/duration.ts";
import { hasDrainTaint, type Node } from "../../model/node.ts";
import { type Pod, podName } from "../../model/pod.ts";
import { isLive } from "../../model/pool.ts";
import type { Drain } from "../../model/state.ts";
import { counted } from "../../model/words.ts";
import { addTo, type Draft } from "../draft.ts";
import type { Observation, Proposal } from "../observation.ts";
import type { PoolStanding } from "../pools/orders.ts";
import { UNANSWERED_WRITE_MS } from "../pools/writes.ts";
import { isHealthy } from "../repair.ts";
import { Allowance } from "./allowance.ts";
import { EvictionRules, mustLeave, nodeBlocker, podKey } from "./blockers.ts";
import { podBlocker, poolBlocker } from "./candidates.ts";
import { followConsolidation } from "./consolidation/following.ts";
import { Evictions } from "./evictions.ts";
import { type Leaver, planRemovals } from "./removals.ts";
import { LONGEST_SPARED_MS, type Place, type Scene, spare, startDrains } from "./scene.ts";

/** Takes every drain one step further, or back. `needed` names the draining nodes that demand has been seated on. */
export function planDrains(
  draft: Draft,
  observation: Observation,
  pools: readonly PoolStanding[],
  needed: ReadonlySet<string>,
): void {
  const { state, nowMs } = draft;
  const { proposal } = observation;
  if (state.paused.cluster) return;
  const places = new Map<string, Place>(observation.nodes.map((node) => [node.name, { node }]));
  for (const standing of pools)
    for (const member of standing.members) places.set(member.node.name, { node: member.node, standing, member });
  for (const [name, { untilMs }] of Object.entries(state.spared))
    if (!places.has(name) || nowMs > untilMs + LONGEST_SPARED_MS) delete state.spared[name];
  closeFinished(draft, places);
  adoptStrayTaints(draft, places);
  const started = new Set<string>();
  const scene = { draft, observation, pools, places, needed, started };
  const isCurrent = proposal?.drainsStarted === state.drainsStarted;
  if (isCurrent) takeUp(scene, proposal);
  const gate = followConsolidation(scene, isCurrent ? proposal.consolidation : undefined);
  if (Object.keys(state.drains).length === 0) return;

  const judge = new Judge(draft, observation, pools);
  const evictions = new Evictions(draft, judge.rules, gate);
  const leavers: Leaver[] = [];
  for (const [name, drain] of Object.entries(state.drains)) {
    const place = places.get(name);
    const pods = observation.podsByNode.get(name);
    if (!place || !pods || place.standing?.barred?.reason === "paused") continue;
    const { node, standing, member } = place;
    const objection = judge.objection(drain, place, pods);
    if (isBeingRemoved(draft, drain, standing)) continue;
    drain.undoing ??=
      objection ?? proposal?.undo.get(name) ?? (needed.has(name) ? "its room is needed again" : undefined);
    if (drain.undoing !== undefined && started.has(name)) delete state.drains[name];
    else if (drain.undoing !== undefined) undo(scene, drain, node);
    else if (!hasDrainTaint(node)) taint(draft, drain, node, started.has(name));
    else if (standing && member?.instance && evictions.advance(drain, node, pods)) {
      leavers.push({ drain, node, standing, instanceId: member.instance.id, replace: judge.mustBeReplaced.has(name) });
    }
    if (state.drains[name]) draft.lookAgainIn(Math.min(Math.max((nowMs - drain.progressAtMs) / 5, 1000), 15_000));
  }
  planRemovals(draft, leavers);
}

function closeFinished(draft: Draft, places: ReadonlyMap<string, Place>): void {
  const { drains, counters } = draft.state;
  for (const [name, drain] of Object.entries(drains)) {
    const place = places.get(name);
    if (place?.node.uid === drain.uid && !place.node.deleting && place.member?.phase !== "leaving") continue;
    if (drain.removingAtMs !== undefined && drain.cause !== "unknown") addTo(counters.nodesRemoved, drain.cause);
    delete drains[name];
  }
}

/** Our taint with no saved drain: the state was lost. The node's removal may have been sent, so that is waited out first. */
function adoptStrayTaints({ state, nowMs }: Draft, places: ReadonlyMap<string, Place>): void {
  const reserved = state.consolidation?.waves.map(({ node }) => node) ?? [];
  for (const { node, standing, member } of places.values()) {
    if (reserved.includes(node.name)) continue;
    if (state.drains[node.name] || !hasDrainTaint(node) || node.deleting || member?.phase === "leaving") continue;
    const undoing = "no saved drain explains its taint";
    state.drains[node.name] = {
      uid: node.uid,
      pool: standing?.pool.id ?? "",
      cause: "unknown",
      pods: [],
      progressAtMs: nowMs,
      removingAtMs: nowMs,
      undoing,
    };
  }
}

function takeUp(scene: Scene, { start, destinations }: Proposal): void {
  const isOpen = (name: string): boolean => {
    const node = scene.places.get(name)?.node;
    return node !== undefined && node.ready && !node.cordoned && !node.deleting && !scene.draft.state.drains[name];
  };
  if ([...destinations].every(isOpen)) startDrains(scene, start);
}

/** Whether the cloud may yet act on the node's removal, in which case its taint has to stay. */
function isBeingRemoved(draft: Draft, drain: Drain, standing: PoolStanding | undefined): boolean {
  if (drain.removingAtMs === undefined) return false;
  const ageMs = draft.nowMs - drain.removingAtMs;
  const isUnclear =
    !standing || standing.unsettled || standing.pool.instances.filter(isLive).length > standing.pool.target;
  if (ageMs < UNANSWERED_WRITE_MS || (isUnclear && ageMs < 10 * MINUTE_MS)) {
    draft.lookAgainIn(Math.max(1000, ageMs / 5));
    return true;
  }
  delete drain.removingAtMs;
  return false;
}

function taint(draft: Draft, drain: Drain, node: Node, isNew: boolean): void {
  const detail =
    drain.pods.length > 0
      ? `${node.name} (${drain.cause}), moving ${counted(drain.pods.length, "pod")}`
      : `${node.name} (${drain.cause})`;
  draft.actions.push({ kind: "taint", node, reason: drain.cause, detail });
  if (isNew) draft.record("drain", drain.pool, detail);
}

/** The drain stays saved until its taint is seen to be gone. */
function undo(scene: Scene, drain: Drain, node: Node): void {
  const { draft } = scene;
  const why = drain.undoing ?? "";
  if (hasDrainTaint(node)) {
    draft.actions.push({ kind: "untaint", node, reason: "undone", detail: why });
    return;
  }
  spare(scene, node.name, why);
  delete draft.state.drains[node.name];
  draft.record("undo", drain.pool, `${node.name}: ${why}`);
}

/** Checks a drain against the fresh state of its pool, its node and its pods. */
class Judge {
  readonly rules: EvictionRules;
  /** Broken nodes that a minimum needs another for. */
  readonly mustBeReplaced = new Set<string>();
  readonly #draft: Draft;
  readonly #allowance: Allowance;
  readonly #isHealthy: boolean;
  readonly #isAllRead: boolean;
  readonly #isDemandKnown: boolean;

  constructor(draft: Draft, observation: Observation, pools: readonly PoolStanding[]) {
    this.#draft = draft;
    this.rules = new EvictionRules(draft.config, observation.budgets, draft.nowMs);
    this.#allowance = Allowance.of(observation, pools, draft.config);
    this.#isHealthy = isHealthy(observation.nodes, pools);
    this.#isAllRead = observation.unreadable.length === 0;
    this.#isDemandKnown = !observation.isDemandUnknown;
  }

  /** Why the drain must not go on. */
  objection(drain: Drain, { node, standing, member }: Place, all: readonly Pod[]): string | undefined {
    const { nowMs, config } = this.#draft;
    if (nowMs - drain.progressAtMs > config.scaleDown.drainTimeout)
      return `it got no further for ${formatDuration(config.scaleDown.drainTimeout)}`;
    if (!this.#isDemandKnown) return "some demand could not be read";
    if (!standing || !member?.instance) {
      // A pool that cannot be read just now only holds the drain up.
      return this.#isAllRead || drain.taintedAtMs === undefined ? "it matches no instance of a pool" : undefined;
    }
    const barred = poolBlocker(this.#draft, standing, this.#isHealthy);
    if (barred && (barred.reason !== "resizing" || drain.taintedAtMs === undefined)) return barred.detail;
    if (drain.taintedAtMs !== undefined && !hasDrainTaint(node)) return "someone lifted our taint";
    if (drain.cause === "unready" && member.phase === "usable") return "it has recovered";

    // Its removal may already show in the target, and must not be counted a second time.
    const refusal = drain.removingAtMs === undefined ? this.#allowance.refusal(standing, node) : undefined;
    if (refusal && drain.cause !== "unready") return refusal.detail;
    if (refusal) this.mustBeReplaced.add(node.name);
    else if (drain.removingAtMs === undefined) this.#allowance.take(standing, node);

    const pods = all.filter((pod) => mustLeave(pod, nowMs));
    const newcomer = pods.find((pod) => pod.deletesAtMs === undefined && !drain.pods.includes(podKey(pod)));
    const blocker = nodeBlocker(node) ?? podBlocker({ node, pods }, this.rules);
    return blocker?.detail ?? (newcomer && `pod ${podName(newcomer)} has landed on it`);
  }
}
