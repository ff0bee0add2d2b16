import type { Config } from "../../config/schema.ts";
import { formatDuration } from "../../model/duration.ts";
import { type Pod, podName } from "../../model/pod.ts";
import { consumedRequest } from "../../model/request.ts";
import type { State } from "../../model/state.ts";
import type { Scan } from "../../model/status.ts";
import type { Host } from "../../scheduling/snapshot.ts";
import { Draft } from "../draft.ts";
import { isExpendable } from "../grow/demand.ts";
import { copies, groupPods } from "../grow/groups.ts";
import { Market } from "../grow/market.ts";
import { heldPods } from "../holds.ts";
import type { Observation, Proposal } from "../observation.ts";
import { followOrder, type PoolStanding } from "../pools/orders.ts";
import { viewPools } from "../pools/view.ts";
import { isHealthy } from "../repair.ts";
import { bookingsOf } from "../requests.ts";
import { Room } from "../room.ts";
import { Allowance } from "./allowance.ts";
import { EvictionRules, type Keep } from "./blockers.ts";
import {
  type Candidate,
  candidateOf,
  inOrderOfLeaving,
  memberBlocker,
  podBlocker,
  poolBlocker,
  utilizationBlocker,
} from "./candidates.ts";
import { Mover } from "./moves.ts";
import { chooseDrains } from "./starting.ts";

export interface Survey {
  /** For every node, by name. */
  verdicts: Map<string, Keep & { pool?: string }>;
  unneededSince: Scan["unneededSince"];
  proposal: Proposal;
}

/** The cluster with all demand seated, as the steps of a survey share it. */
export interface Ground {
  draft: Draft;
  observation: Observation;
  pools: readonly PoolStanding[];
  market: Market;
  rules: EvictionRules;
  needsRoom: (pod: Pod) => boolean;
  verdicts: Map<string, Keep>;
}

/** Finds which nodes are unneeded and which may start draining, from a scan of every pod. Pure and synchronous. */
export function survey(observation: Observation, state: State, timers: Scan["unneededSince"], config: Config): Survey {
  const ground = prepare(observation, state, config);
  const { draft, pools, market, verdicts } = ground;
  const undo = removeDraining(ground);
  const candidates = inOrderOfLeaving(findCandidates(ground), pools, ({ key }) => key in timers);

  const checkpoint = market.room.snapshot.checkpoint();
  const unneeded = findUnneeded(ground, candidates);
  market.room.snapshot.rollback(checkpoint);
  const nowS = Math.floor(draft.nowMs / 1000);
  const unneededSince = Object.fromEntries(unneeded.map(({ key }) => [key, Math.min(timers[key] ?? nowS, nowS)]));
  const ripe = unneeded.filter((candidate) => {
    const wait = reasonToWait(ground, candidate, (unneededSince[candidate.key] ?? nowS) * 1000);
    if (wait) verdicts.set(candidate.node.name, wait);
    return !wait;
  });

  const proposal = { drainsStarted: state.drainsStarted, undo, ...chooseDrains(ground, ripe) };
  const names = new Map(pools.flatMap(({ pool, members }) => members.map(({ node }) => [node.name, pool.name])));
  const stranger: Keep = { reason: "no-pool", detail: "it is in no pool that we can see" };
  const all = observation.nodes.map(
    ({ name }) => [name, { ...(verdicts.get(name) ?? stranger), pool: names.get(name) }] as const,
  );
  return { verdicts: new Map(all), unneededSince, proposal };
}

function prepare(observation: Observation, state: State, config: Config): Ground {
  const { nowMs, unscheduled } = observation;
  const draft = new Draft(config, state, nowMs);
  const pools = viewPools(observation, state, config).map((view) =>
    followOrder(draft, view, observation.orderFailures.get(view.pool.id)),
  );
  const room = new Room(observation, pools, state, (pod) => !isExpendable(pod, config));
  const market = new Market(draft, observation, pools, room);
  // A pod that the scheduler has yet to try, or that waits out a delay, is about to need room too.
  const isImminent = (pod: Pod): boolean =>
    pod.role === "workload" &&
    !pod.gated &&
    !pod.nominatedNodeName &&
    pod.deletesAtMs === undefined &&
    !isExpendable(pod, config) &&
    !consumedRequest(pod);
  market.seat(groupPods(unscheduled.filter(isImminent), true));
  const booked = [...bookingsOf(observation, true).values()].flat().flatMap(({ pod, count }) => copies(pod, count));
  market.seat([...booked, ...heldPods(observation).flatMap(({ groups }) => groups)]);
  const needsRoom = (pod: Pod): boolean => pod.role === "workload" && pod.deletesAtMs === undefined;
  return {
    draft,
    observation,
    pools,
    market,
    needsRoom,
    rules: new EvictionRules(config, observation.budgets, nowMs),
    verdicts: new Map(),
  };
}

/** Pods that are about to be evicted have the first claim on free room. Returns the drains for which there is none. */
function removeDraining({ draft, market, needsRoom }: Ground): Map<string, string> {
  const { snapshot, usable } = market.room;
  const mover = new Mover(snapshot, usable, needsRoom);
  const undo = new Map<string, string>();
  for (const name of Object.keys(draft.state.drains)) {
    const host = snapshot.hosts.get(name);
    const stranded = host && mover.removeTightly(host);
    if (stranded) undo.set(name, `pod ${podName(stranded)} no longer fits elsewhere`);
  }
  return undo;
}

function findCandidates({ draft, observation, pools, rules, verdicts }: Ground): Candidate[] {
  const healthy = isHealthy(observation.nodes, pools);
  const isDraining = Object.keys(draft.state.drains).length > 0;
  return pools.flatMap((standing) => {
    const barred = poolBlocker(draft, standing, healthy);
    return standing.members.flatMap((member) => {
      const { node } = member;
      const candidate = candidateOf(standing, member, observation.podsByNode.get(node.name) ?? [], draft.nowMs);
      const pinned = podBlocker(candidate, rules);
      const keep: Keep | undefined =
        (draft.state.drains[node.name] && { reason: "draining", detail: "it is being drained" }) ??
        // What passes by itself only holds a removal back, and does not restart the node's timer.
        (barred?.reason === "resizing" ? undefined : barred) ??
        memberBlocker(draft, member) ??
        (pinned?.reason === "awaiting-completion" ? undefined : pinned) ??
        (isDraining ? undefined : spentBudget(candidate, rules)) ??
        utilizationBlocker(candidate);
      if (keep) verdicts.set(node.name, keep);
      return keep ? [] : candidate;
    });
  });
}

function spentBudget({ pods }: Candidate, rules: EvictionRules): Keep | undefined {
  return pods.map((pod) => rules.spentBudget(pod)).find(Boolean);
}

function findUnneeded(ground: Ground, candidates: readonly Candidate[]): Candidate[] {
  const { market, verdicts } = ground;
  const { snapshot, usable } = market.room;
  // Pods go to the nodes that are least likely to leave, so that they seldom move twice.
  const turns = new Map(candidates.map(({ node }, index) => [node.name, index]));
  const turnOf = ({ node }: Host): number => turns.get(node.name) ?? candidates.length;
  const finishes = (pod: Pod): boolean =>
    pod.annotations["cluster-autoscaler.kubernetes.io/safe-to-evict"] === "on-completion";
  const mover = new Mover(
    snapshot,
    usable.toSorted((a, b) => turnOf(b) - turnOf(a)),
    (pod) => ground.needsRoom(pod) && !finishes(pod),
  );
  const allowance = allowanceAfterDrains(ground);
  return candidates.filter(({ node, standing, isBroken }) => {
    const host = snapshot.hosts.get(node.name);
    const refusal = allowance.refusal(standing, node);
    // A broken node that a minimum needs is replaced instead.
    const stranded = host && (!refusal || isBroken) ? mover.removeTightly(host) : undefined;
    const keep = (isBroken ? undefined : refusal) ?? (stranded && strandedNote(stranded, node.name));
    if (keep) verdicts.set(node.name, keep);
    else if (!refusal) allowance.take(standing, node);
    return !keep;
  });
}

function allowanceAfterDrains({ draft, observation, pools }: Ground): Allowance {
  const allowance = new Allowance(observation, pools, draft.config);
  for (const standing of pools) {
    for (const { node, phase } of standing.members)
      if (draft.state.drains[node.name] && phase !== "leaving") allowance.take(standing, node);
  }
  return allowance;
}

function strandedNote(pod: Pod, nodeName: string): Keep {
  if (pod.nodeName === nodeName)
    return { reason: "pods-do-not-fit", detail: `pod ${podName(pod)} fits on no other node that stays` };
  if (pod.nodeName)
    return { reason: "pods-do-not-fit", detail: `it is to take pod ${podName(pod)} from ${pod.nodeName}` };
  return { reason: "needed-for-demand", detail: `its room is kept for ${podName(pod)}` };
}

function reasonToWait({ draft, rules }: Ground, candidate: Candidate, unneededSinceMs: number): Keep | undefined {
  const { node, standing, isBroken, pods } = candidate;
  const { nowMs } = draft;
  const passing = poolBlocker(draft, standing, true) ?? podBlocker(candidate, rules) ?? spentBudget(candidate, rules);
  if (passing) return passing;
  const { surplus } = draft.saved(standing.pool.id);
  if (surplus && pods.length === 0 && node.createdAtMs >= surplus.sinceMs - 1000) return undefined;
  const ripeAtMs = isBroken
    ? Math.max(unneededSinceMs, node.readyChangedAtMs) + standing.unreadyTimeMs
    : unneededSinceMs + standing.unneededTimeMs;
  if (ripeAtMs > nowMs)
    return { reason: "unneeded-not-long-enough", detail: `it can go in ${formatDuration(ripeAtMs - nowMs)}` };
  const calmAtMs = isBroken ? 0 : standing.grewAtMs + standing.delayAfterAddMs;
  return calmAtMs > nowMs
    ? { reason: "recently-grown", detail: `its pool has just grown; it can go in ${formatDuration(calmAtMs - nowMs)}` }
    : undefined;
}
