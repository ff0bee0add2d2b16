import { groupBy } from "../../../model/collections.ts";
import { formatDuration } from "../../../model/duration.ts";
import { counted } from "../../../model/words.ts";
import type { ConsolidationStep, NewDrain } from "../../observation.ts";
import type { PoolStanding } from "../../pools/orders.ts";
import { type Candidate, passingBlocker } from "../candidates.ts";
import { allowanceOf, demandOn, type Ground } from "../ground.ts";
import { isInWindow, OUTSIDE_WINDOW } from "../starting.ts";
import { CLOCK_MARGIN_MS } from "./buying.ts";
import { findReplacement, type Replacement, type Source } from "./search.ts";

/**
 * Looks for a consolidation among the nodes that plain removal has to keep. `sinceMs` is when the scans began to find
 * one. Undefined when there is none; without a step while it has to wait.
 */
export function proposeConsolidation(
  ground: Ground,
  candidates: readonly Candidate[],
  starting: ReadonlyMap<string, NewDrain>,
  sinceMs: number,
): { step?: ConsolidationStep } | undefined {
  const { draft, pools, verdicts } = ground;
  const { nowMs } = draft;
  // Removal is free and comes first, and may leave no need for a replacement.
  const isGoing = (name: string): boolean =>
    /^(unneeded|recently-grown|draining)/.test(verdicts.get(name)?.reason ?? "");
  // The pods of a node that is about to go will need room which the snapshot shows as free.
  if (candidates.some(({ node, pods }) => pods.length > 0 && isGoing(node.name))) return undefined;
  const shrinking = new Set(pools.filter(({ members }) => members.some(({ node }) => isGoing(node.name))));
  const sources = candidates.flatMap((candidate): Source | [] => {
    const { node, standing, isBroken } = candidate;
    const isCalm = !shrinking.has(standing) && nowMs >= standing.grewAtMs + standing.delayAfterAddMs;
    const host = isCalm && !isBroken ? ground.market.room.snapshot.hosts.get(node.name) : undefined;
    const isKept = verdicts.get(node.name)?.reason === "pods-do-not-fit";
    return host && isKept && !demandOn(host) && !passingBlocker(ground, candidate) ? { ...candidate, host } : [];
  });
  const found = findReplacement(ground, sources, allowanceOf(ground, isGoing));
  if (!found) return undefined;

  const purpose = purposeOf(found, pools);
  const wait = timerWait(ground, found, sinceMs) ?? trafficWait(ground, found, shrinking, starting);
  const old = found.old.map(({ node }) => node.name);
  for (const name of old) verdicts.set(name, { reason: "replaceable", detail: wait ? `${purpose}; ${wait}` : purpose });
  return wait ? {} : { step: { kind: "buy", old, waves: found.waves, purpose } };
}

function purposeOf({ old, waves, saving }: Replacement, pools: readonly PoolStanding[]): string {
  const bought = groupBy(waves, (wave) => wave.pool);
  const parts = pools.flatMap(({ pool }) =>
    bought.has(pool.id) ? `${bought.get(pool.id)?.length} of ${pool.name}` : [],
  );
  const gain = saving === undefined ? "at a higher priority" : `for ${Math.round(100 * saving)}% less`;
  return `${parts.join(" and ")} can do the work of ${counted(old.length, "node")} ${gain}`;
}

function timerWait({ draft }: Ground, { old }: Replacement, sinceMs: number): string | undefined {
  const { nowMs } = draft;
  const ripeAtMs = sinceMs + Math.max(...old.map(({ standing }) => standing.unneededTimeMs));
  if (ripeAtMs > nowMs) return `that can start in ${formatDuration(ripeAtMs - nowMs)}`;
  return isInWindow(draft) ? undefined : OUTSIDE_WINDOW.detail;
}

function trafficWait(
  { draft: { nowMs, state }, pools }: Ground,
  { waves }: Replacement,
  shrinking: ReadonlySet<PoolStanding>,
  starting: ReadonlyMap<string, NewDrain>,
): string | undefined {
  const suppliers = pools.filter(({ pool }) => waves.some((wave) => wave.pool === pool.id));
  const isGrowing =
    pools.some(({ placeholders, members }) => placeholders > 0 || members.some(({ phase }) => phase === "starting")) ||
    suppliers.some(({ grewAtMs }) => grewAtMs >= nowMs - CLOCK_MARGIN_MS);
  if (isGrowing) return "other nodes are arriving first";
  const isShrinking =
    suppliers.some((standing) => shrinking.has(standing)) ||
    [...Object.values(state.drains), ...starting.values()].some(({ pods }) => pods.length > 0);
  return isShrinking ? "other nodes are leaving first" : undefined;
}
