import type { Consolidation, Wave } from "../../../model/state.ts";
import type { Draft } from "../../draft.ts";
import type { Market } from "../../grow/market.ts";
import { growthBar } from "../../grow/ranking.ts";
import type { Observation } from "../../observation.ts";
import type { PoolStanding } from "../../pools/orders.ts";
import type { Member } from "../../pools/phase.ts";

/** A node's creation time is cut to whole seconds, and our idea of that clock may be a second or two off. */
export const CLOCK_MARGIN_MS = 3000;

/**
 * Starts the consolidation that a scan proposed, unless this plan buys for anything else. It is saved by the same write
 * as its orders and never buys again: if they come to nothing, it is abandoned.
 */
export function buyReplacements(draft: Draft, { proposal, isDemandUnknown }: Observation, market: Market): void {
  const { state, nowMs } = draft;
  const step = proposal?.consolidation;
  if (step?.kind !== "buy" || proposal?.drainsStarted !== state.drainsStarted || state.consolidation) return;
  if (isDemandUnknown || market.purchases.length > 0 || market.pools.some(({ placeholders }) => placeholders > 0))
    return;
  const { old, waves, purpose } = step;
  const isOurs = (name: string): boolean =>
    market.pools.some(({ barred, members }) => !barred && members.some(({ node }) => node.name === name));
  if (!old.every(isOurs)) return;

  const before = market.layout.mark();
  const suppliers: PoolStanding[] = [];
  for (const { pool: id } of waves.filter(({ pool }) => pool !== undefined)) {
    const standing = market.pools.find(({ pool }) => pool.id === id);
    const isAtRest = standing && !standing.unsettled && standing.missing === 0 && !growthBar(draft, standing);
    // The scan had no hints. If a quota really is short, the cloud's refusal makes the next try a smaller one.
    const offer = isAtRest && market.offersOf(standing, "consolidation", false).find((one) => one.isAvailable());
    if (!offer) return market.layout.undo(before);
    offer.take();
    suppliers.push(standing);
  }
  const waitMs = Math.max(...suppliers.map((standing) => standing.provisionTimeoutMs + standing.startupTimeoutMs));
  const begun = { old, waves, purpose, phase: "buying" as const, startedAtMs: nowMs, untilMs: nowMs + waitMs };
  state.consolidation = structuredClone(begun);
  state.drainsStarted++;
  draft.record("consolidate", suppliers[0]?.pool.id ?? "", `${purpose}: ${old.join(", ")}`);
}

export function isAwaited({ pool, node }: Wave): boolean {
  return pool !== undefined && node === undefined;
}

/** The waves, with a usable new node of its pool for each that still lacks one, as far as they have come. */
export function withArrivals({ waves, old, startedAtMs }: Consolidation, pools: readonly PoolStanding[]): Wave[] {
  const taken = new Set([...old, ...waves.map(({ node }) => node)]);
  const isArrival = ({ node, phase }: Member): boolean =>
    phase === "usable" && node.createdAtMs >= startedAtMs - CLOCK_MARGIN_MS && !taken.has(node.name);
  return waves.map((wave) => {
    if (!isAwaited(wave)) return wave;
    const node = pools.find(({ pool }) => pool.id === wave.pool)?.members.find(isArrival)?.node.name;
    taken.add(node);
    return { ...wave, node };
  });
}
