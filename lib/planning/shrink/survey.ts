import type { Config } from "../../config/schema.ts";
import { formatDuration } from "../../model/duration.ts";
import { type Pod, podName } from "../../model/pod.ts";
import type { State } from "../../model/state.ts";
import type { Scan } from "../../model/status.ts";
import type { Host } from "../../scheduling/snapshot.ts";
import type { Observation, Proposal } from "../observation.ts";
import { isHealthy } from "../repair.ts";
import { type Keep, wantsToFinish } from "./blockers.ts";
import {
  type Candidate,
  candidateOf,
  inOrderOfLeaving,
  memberBlocker,
  passingBlocker,
  podBlocker,
  poolBlocker,
  spentBudget,
  utilizationBlocker,
} from "./candidates.ts";
import { proposeConsolidation } from "./consolidation/proposing.ts";
import { reviewConsolidation, setAside } from "./consolidation/review.ts";
import { allowanceOf, type Ground, needsRoom, prepareGround } from "./ground.ts";
import { Mover } from "./moves.ts";
import { chooseDrains } from "./starting.ts";

/** What one scan hands to the next. */
export type Timers = Pick<Scan, "unneededSince" | "replaceableSinceMs">;

export interface Survey {
  /** For every node, by name. */
  verdicts: Map<string, Keep & { pool?: string }>;
  timers: Timers;
  proposal: Proposal;
}

/** Finds which nodes may go or be replaced, and which may start to, from a scan of every pod. Pure and synchronous. */
export function survey(observation: Observation, state: State, timers: Timers, config: Config): Survey {
  const ground = prepareGround(observation, state, config);
  const { draft, pools, market } = ground;
  const { snapshot } = market.room;
  const all = findCandidates(ground);
  const reviewed = reviewConsolidation(ground, all);
  const undo = removeDraining(ground);
  const candidates = inOrderOfLeaving(setAside(ground, all), pools, ({ key }) => key in timers.unneededSince);

  const checkpoint = snapshot.checkpoint();
  const unneeded = findUnneeded(ground, candidates);
  snapshot.rollback(checkpoint);
  const { unneededSince, ripe } = timeUnneeded(ground, unneeded, timers);
  const drains = chooseDrains(ground, ripe);

  const sinceMs = Math.min(timers.replaceableSinceMs ?? Infinity, draft.nowMs);
  const mayReplace = config.scaleDown.replace && !state.consolidation;
  const proposed = mayReplace ? proposeConsolidation(ground, candidates, drains.start, sinceMs) : undefined;
  return {
    verdicts: verdictsOf(ground),
    timers: { unneededSince, replaceableSinceMs: proposed && sinceMs },
    proposal: { drainsStarted: state.drainsStarted, undo, ...drains, consolidation: reviewed ?? proposed?.step },
  };
}

function verdictsOf({ observation, pools, verdicts }: Ground): Survey["verdicts"] {
  const names = new Map(pools.flatMap(({ pool, members }) => members.map(({ node }) => [node.name, pool.name])));
  const stranger: Keep = { reason: "no-pool", detail: "it is in no pool that we can see" };
  return new Map(
    observation.nodes.map(({ name }) => [name, { ...(verdicts.get(name) ?? stranger), pool: names.get(name) }]),
  );
}

/** Pods that are about to be evicted have the first claim on free room. Returns the drains for which there is none. */
function removeDraining({ draft, market }: Ground): Map<string, string> {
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
  // A budget that our own moves may be using says nothing about the node.
  const isMoving = Object.keys(draft.state.drains).length > 0 || draft.state.consolidation !== undefined;
  return pools.flatMap((standing) => {
    const barred = poolBlocker(draft, standing, healthy);
    return standing.members.flatMap((member) => {
      const { node } = member;
      const candidate = candidateOf(draft, standing, member, observation.podsByNode.get(node.name) ?? []);
      const pinned = podBlocker(candidate, rules);
      const keep: Keep | undefined =
        (draft.state.drains[node.name] && { reason: "draining", detail: "it is being drained" }) ??
        // What passes by itself only holds a removal back, and does not restart the node's timer.
        (barred?.reason === "resizing" ? undefined : barred) ??
        memberBlocker(draft, member) ??
        (pinned?.reason === "awaiting-completion" ? undefined : pinned) ??
        (isMoving ? undefined : spentBudget(candidate, rules)) ??
        utilizationBlocker(candidate);
      if (keep) verdicts.set(node.name, keep);
      return keep ? [] : candidate;
    });
  });
}

function findUnneeded(ground: Ground, candidates: readonly Candidate[]): Candidate[] {
  const { market, verdicts } = ground;
  const { snapshot, usable } = market.room;
  // Pods go to the nodes that are least likely to leave, so that they seldom move twice.
  const turns = new Map(candidates.map(({ node }, index) => [node.name, index]));
  const turnOf = ({ node }: Host): number => turns.get(node.name) ?? candidates.length;
  const mover = new Mover(
    snapshot,
    usable.toSorted((a, b) => turnOf(b) - turnOf(a)),
    (pod) => needsRoom(pod) && !wantsToFinish(pod),
  );
  const allowance = allowanceOf(ground);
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

function strandedNote(pod: Pod, nodeName: string): Keep {
  if (pod.nodeName === nodeName)
    return { reason: "pods-do-not-fit", detail: `pod ${podName(pod)} fits on no other node that stays` };
  if (pod.nodeName)
    return { reason: "pods-do-not-fit", detail: `it is to take pod ${podName(pod)} from ${pod.nodeName}` };
  return { reason: "needed-for-demand", detail: `its room is kept for ${podName(pod)}` };
}

function timeUnneeded(
  ground: Ground,
  unneeded: readonly Candidate[],
  timers: Timers,
): { unneededSince: Timers["unneededSince"]; ripe: Candidate[] } {
  const nowS = Math.floor(ground.draft.nowMs / 1000);
  const unneededSince: Timers["unneededSince"] = {};
  const ripe = unneeded.filter((candidate) => {
    const { key, node } = candidate;
    const sinceS = (unneededSince[key] = Math.min(timers.unneededSince[key] ?? nowS, nowS));
    const wait = passingBlocker(ground, candidate) ?? timerBlocker(candidate, sinceS * 1000, ground.draft.nowMs);
    if (wait) ground.verdicts.set(node.name, wait);
    return !wait;
  });
  return { unneededSince, ripe };
}

function timerBlocker(candidate: Candidate, unneededSinceMs: number, nowMs: number): Keep | undefined {
  const { node, standing, isBroken, isSurplus } = candidate;
  if (isSurplus) return undefined;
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
