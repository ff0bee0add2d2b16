import { groupBy, sum } from "../../../model/collections.ts";
import { type Node, ZONE_LABEL } from "../../../model/node.ts";
import type { Pod } from "../../../model/pod.ts";
import type { Wave } from "../../../model/state.ts";
import type { Host } from "../../../scheduling/snapshot.ts";
import { groupPods } from "../../grow/groups.ts";
import type { Offer } from "../../grow/offer.ts";
import { growthBar } from "../../grow/ranking.ts";
import { activeBackoff } from "../../pools/backoff.ts";
import type { PoolStanding } from "../../pools/orders.ts";
import { listPrice } from "../../pools/settings.ts";
import type { Allowance } from "../allowance.ts";
import { podKey } from "../blockers.ts";
import type { Candidate } from "../candidates.ts";
import { type Ground, needsRoom } from "../ground.ts";
import { rehearse } from "./rehearsal.ts";
import { type Load, repack } from "./repacking.ts";

/** Bounds the work of one scan. The most wasteful nodes are tried first. */
const MOST_SHORTLISTS = 12;
/** Waves run one after another while both sets of nodes are paid for, so a saving is made in small steps if it can be. */
const SMALL_STEP = 5;

/** A node that could be replaced. */
export interface Source extends Candidate {
  host: Host;
}

export interface Replacement {
  old: Source[];
  waves: Wave[];
  /** The share of the old nodes' price that it saves. Absent when it returns work to a higher priority. */
  saving?: number;
}

interface Supply {
  standing: PoolStanding;
  offer: Offer;
}

/** Nodes that may be replaced together, most wasteful first, and what may replace them. */
interface Shortlist {
  old: Source[];
  supplies: Supply[];
  /** Whether the supplies are of a higher priority, and so need save nothing. */
  isReturn: boolean;
  /** What a node costs beyond the least that its pods could. */
  wasteOf: (source: Source) => number;
}

interface Trial extends Replacement {
  merit: number;
}

/**
 * The best replacement that it can find: a return to a higher priority, or else a saving. Neither goes to a lower
 * priority, so each one leaves the cluster better by the same measure, and none can undo another.
 */
export function findReplacement(
  ground: Ground,
  sources: readonly Source[],
  allowance: Allowance,
): Replacement | undefined {
  const { draft, pools, market } = ground;
  const supplies = pools
    .filter(({ pool }) => pool.origin !== "offered" && !activeBackoff(draft.saved(pool.id).backoff, draft.nowMs))
    .filter((standing) => !growthBar(draft, standing))
    .flatMap((standing) => market.offersOf(standing, "consolidation").map((offer) => ({ standing, offer })))
    .filter(({ offer }) => offer.isAvailable());
  const bestOf = (lists: readonly Shortlist[], most = Infinity): Trial | undefined => {
    let best: Trial | undefined;
    for (const list of lists) {
      for (let size = 1; size <= Math.min(list.old.length, most); size++)
        best = tryReplacing(ground, { ...list, old: list.old.slice(0, size) }, best?.merit ?? 0) ?? best;
    }
    return best;
  };
  const returning = bestOf(shortlists(ground, sources, supplies, allowance, true));
  if (returning) return returning;
  const lists = shortlists(ground, sources, supplies, allowance, false);
  return bestOf(lists, SMALL_STEP) ?? bestOf(lists);
}

/** One for each pool in each zone, and one across the zone's pools of one priority. */
function shortlists(
  { draft, observation }: Ground,
  sources: readonly Source[],
  all: readonly Supply[],
  allowance: Allowance,
  isReturn: boolean,
): Shortlist[] {
  const { maxDrainsAtOnce, maxNodesAtOnce } = draft.config.scaleDown;
  const most = Math.min(maxDrainsAtOnce, maxNodesAtOnce - Object.keys(draft.state.drains).length);
  const zones = new Set(observation.nodes.flatMap(({ labels }) => labels[ZONE_LABEL] ?? []));
  const cohorts = groupBy(sources, ({ standing, node }) => `${standing.priority} ${node.labels[ZONE_LABEL]}`);
  const lists = [...cohorts.values()].flatMap((cohort) => {
    const [{ standing, node }] = cohort;
    const supplies = all.filter((supply) => {
      const rise = supply.standing.priority - standing.priority;
      return isReturn ? rise > 0 : rise >= 0 && keepsZones(node, supply, zones.size);
    });
    if (supplies.length === 0) return [];
    const rate = Math.min(...supplies.map(({ offer }) => offer.pricePerHour / listPrice(offer.kind.free)));
    const worthOf = (source: Source): number => sum(podsOf(source), ({ shape }) => listPrice(shape.requests));
    const wastes = new Map(cohort.map((source) => [source, source.standing.pricePerHour - rate * worthOf(source)]));
    const wasteOf = (source: Source): number => wastes.get(source) ?? 0;
    const share = (source: Source): number => wasteOf(source) / (source.standing.pricePerHour || 1);
    const ranked = cohort.toSorted((a, b) => share(b) - share(a));
    const byPool = [...groupBy(ranked, (source) => source.standing).values()];
    return (byPool.length > 1 ? [ranked, ...byPool] : byPool).map((nodes) => {
      return { old: firstMovable(nodes, supplies, allowance.copy(), most), supplies, isReturn, wasteOf };
    });
  });
  return lists.sort((a, b) => sum(b.old, b.wasteOf) - sum(a.old, a.wasteOf)).slice(0, MOST_SHORTLISTS);
}

/**
 * A saving stays in its zone, unless the new pool spans zones, which its cloud evens out. A pool whose zone is not known
 * will do only where there is no balance to lose.
 */
function keepsZones(old: Node, { standing, offer }: Supply, zonesInUse: number): boolean {
  const [from, to] = [old, offer.kind.node].map(({ labels }) => labels[ZONE_LABEL]);
  if (from === undefined || (standing.template?.zones?.length ?? 0) > 1) return true;
  return to === undefined ? zonesInUse < 2 : to === from;
}

function firstMovable(
  ranked: readonly Source[],
  supplies: readonly Supply[],
  allowance: Allowance,
  most: number,
): Source[] {
  const chosen: Source[] = [];
  for (const source of ranked) {
    if (chosen.length >= most) break;
    if (allowance.refusal(source.standing, source.node)) continue;
    const groups = groupPods(podsOf(source), false);
    if (!groups.every((group) => supplies.some(({ offer }) => !offer.kind.misfit(group)))) continue;
    allowance.take(source.standing, source.node);
    chosen.push(source);
  }
  return chosen;
}

function podsOf({ host }: Source): Pod[] {
  return [...host.pods].filter(needsRoom);
}

/**
 * Undefined unless its merit is above `toBeat`. A return's merit is its nodes. A saving's is what it saves beyond the
 * minimum, so a node is only included if its own share is worth the moves.
 */
function tryReplacing(ground: Ground, list: Shortlist, toBeat: number): Trial | undefined {
  const { draft, market } = ground;
  const { old, isReturn } = list;
  const price = sum(old, ({ standing }) => standing.pricePerHour);
  const leastSaved = price * Math.max(draft.config.scaleDown.minimumSaving, 1e-6);
  if ((isReturn ? old.length : sum(old, list.wasteOf) - leastSaved) <= toBeat) return undefined;
  // A pool that failed lately may have only a few machines, so it gets the work of one node first.
  const supplies = list.supplies.filter(({ standing }) => old.length === 1 || !draft.saved(standing.pool.id).backoff);
  const tiers = groupBy(
    supplies.toSorted((a, b) => b.standing.priority - a.standing.priority),
    ({ standing }) => isReturn && standing.priority,
  );

  const start = market.layout.mark();
  const pods = old.flatMap((source) =>
    podsOf(source).map((pod) => {
      market.room.snapshot.unplace(pod, source.host);
      return pod;
    }),
  );
  const offers = [...tiers.values()].map((tier) => tier.map(({ offer }) => offer));
  const loads = repack(market.layout, pods, offers);
  market.layout.undo(start);
  if (!loads) return undefined;
  const saved = price - sum(loads, ({ offer }) => offer.pricePerHour);
  const merit = isReturn ? old.length : saved - leastSaved;
  const waves = merit > toBeat ? wavesOf(ground, old, loads) : undefined;
  return waves && { old, waves, merit, saving: isReturn ? undefined : saved / price };
}

/** A packing is the end state. Rules such as a spread over zones have to hold on the way there too. */
function wavesOf({ market }: Ground, old: readonly Source[], loads: readonly Load[]): Wave[] | undefined {
  const start = market.layout.mark();
  const landings = loads.map(({ offer, pods }) => ({
    host: offer.take(),
    wave: { pool: offer.poolId, pods: pods.map(podKey) },
  }));
  const hosts = old.map(({ host }) => host);
  const { waves, stranded } = rehearse(market.room, hosts, landings);
  market.layout.undo(start);
  return stranded ? undefined : waves;
}
