import { podName } from "../../../model/pod.ts";
import type { ConsolidationStep } from "../../observation.ts";
import { type Candidate, drainOf, passingBlocker } from "../candidates.ts";
import { allowanceOf, demandOn, type Ground } from "../ground.ts";
import { isInWindow, OUTSIDE_WINDOW } from "../starting.ts";
import { withArrivals } from "./buying.ts";
import { type Landing, rehearse } from "./rehearsal.ts";

/**
 * Checks the consolidation that is under way against every pod. Once its nodes have come, that starts its drains or
 * ends it. Its pods are left on their new nodes in the snapshot, so that nothing else counts on that room.
 */
export function reviewConsolidation(ground: Ground, candidates: readonly Candidate[]): ConsolidationStep | undefined {
  const { consolidation, drains } = ground.draft.state;
  if (!consolidation || consolidation.phase === "buying" || consolidation.undoing !== undefined) return undefined;
  const { room } = ground.market;
  const { hosts } = room.snapshot;
  const { old, waves, phase } = consolidation;
  const landings = waves.flatMap((wave): Landing | [] => {
    const host = hosts.get(wave.node ?? "");
    return host ? { wave, host } : [];
  });
  const leaving = old.filter((name) => phase === "ready" || drains[name]).flatMap((name) => hosts.get(name) ?? []);
  const demand = leaving.map(demandOn).find(Boolean);
  const rehearsed = rehearse(room, leaving, landings);
  if (rehearsed.stranded) return { kind: "abandon", why: `pod ${podName(rehearsed.stranded)} no longer fits` };
  if (phase === "draining") return undefined;

  const going = candidates.filter(({ node }) => old.includes(node.name));
  const why = demand
    ? `the old nodes' room is needed for ${podName(demand)}`
    : objection(
        ground,
        leaving.map(({ node }) => node.name),
        going,
      );
  if (why) return { kind: "abandon", why };
  if (going.some((candidate) => passingBlocker(ground, candidate))) return undefined;
  const starting = new Map(going.map((candidate) => [candidate.node.name, drainOf(candidate, "consolidation")]));
  return { kind: "drain", waves: rehearsed.waves, drains: starting };
}

function objection(ground: Ground, names: readonly string[], going: readonly Candidate[]): string | undefined {
  if (!isInWindow(ground.draft)) return OUTSIDE_WINDOW.detail;
  const allowance = allowanceOf(ground);
  for (const name of names) {
    const candidate = going.find(({ node }) => node.name === name);
    const keep = candidate ? allowance.refusal(candidate.standing, candidate.node) : ground.verdicts.get(name);
    if (!candidate || keep) return `${name} has to stay: ${keep?.detail ?? "it is in no pool that we can see"}`;
    allowance.take(candidate.standing, candidate.node);
  }
  return undefined;
}

/** Gives the nodes of the consolidation their verdicts, and returns the candidates that are no part of it. */
export function setAside({ draft, pools, verdicts }: Ground, candidates: readonly Candidate[]): readonly Candidate[] {
  const { consolidation, drains } = draft.state;
  if (!consolidation) return candidates;
  const { old, purpose, phase } = consolidation;
  const awaits = { buying: "it waits for the new nodes", ready: "the new nodes have come", draining: undefined }[phase];
  for (const name of old) {
    if (drains[name]) verdicts.set(name, { reason: "draining", detail: `it is being drained, as ${purpose}` });
    else if (awaits) verdicts.set(name, { reason: "being-replaced", detail: `${purpose}; ${awaits}` });
  }
  // A node may have come since the last pass.
  const waves = withArrivals(consolidation, pools);
  const kept = waves.flatMap(({ node }) => node ?? []);
  for (const name of kept)
    verdicts.set(name, { reason: "replacement", detail: `it takes pods from ${old.join(", ")}` });
  const involved = new Set([...kept, ...(awaits ? old : [])]);
  return candidates.filter(({ node }) => !involved.has(node.name));
}
