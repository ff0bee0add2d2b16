import { hasDrainTaint } from "../../../model/node.ts";
import type { Consolidation } from "../../../model/state.ts";
import type { Draft } from "../../draft.ts";
import type { ConsolidationStep } from "../../observation.ts";
import { mustLeave } from "../blockers.ts";
import { type Scene, spare, startDrains } from "../scene.ts";
import { CLOCK_MARGIN_MS, isAwaited, withArrivals } from "./buying.ts";
import { currentWave, type EvictionGate, gateOf } from "./waves.ts";

/** The reason on the taint that keeps a new node for the pods that are meant for it. */
export const RESERVED = "reserved";

/** Takes the consolidation one step further, or back. Returns which of its pods may be evicted now, if any. */
export function followConsolidation(scene: Scene, step: ConsolidationStep | undefined): EvictionGate | undefined {
  const { draft, observation } = scene;
  const { state, nowMs } = draft;
  const { consolidation } = state;
  if (!consolidation) return undefined;
  if (consolidation.phase === "buying") claimArrivals(scene, consolidation);
  consolidation.undoing ??= step?.kind === "abandon" ? step.why : objection(scene, consolidation);
  if (consolidation.undoing !== undefined) {
    abandon(scene, consolidation);
    return undefined;
  }
  if (step?.kind === "drain" && consolidation.phase === "ready" && !observation.isDemandUnknown) {
    startDrains(scene, step.drains);
    Object.assign(consolidation, { phase: "draining", waves: structuredClone(step.waves) });
  }
  if (consolidation.phase !== "draining") {
    reserve(scene, consolidation, 0);
    // The scan takes it from `ready`. Until then, only a pass can see a node turn usable.
    if (consolidation.phase === "buying") draft.lookAgainIn(Math.max(1000, (nowMs - consolidation.startedAtMs) / 10));
    return undefined;
  }

  const drains = consolidation.old.flatMap((name) => state.drains[name] ?? []);
  // A node that waits for its pods' wave is not stuck while another's pods are moving.
  const progressAtMs = Math.max(...drains.map((drain) => drain.progressAtMs));
  for (const drain of drains) if (drain.emptiedAtMs === undefined) drain.progressAtMs = progressAtMs;
  const current = currentWave(scene, consolidation, progressAtMs);
  if (current < consolidation.waves.length) draft.lookAgainIn(Math.max(500, (nowMs - progressAtMs) / 5));
  if (!reserve(scene, consolidation, current + 1)) return undefined;
  if (drains.length === 0) end(draft, consolidation);
  return gateOf(observation, consolidation, current);
}

function claimArrivals({ draft, pools }: Scene, consolidation: Consolidation): void {
  consolidation.waves = withArrivals(consolidation, pools);
  if (consolidation.waves.some(isAwaited)) return;
  consolidation.phase = "ready";
  consolidation.untilMs = draft.nowMs + draft.config.scaleDown.drainTimeout;
}

function objection(scene: Scene, { waves, phase, startedAtMs, untilMs }: Consolidation): string | undefined {
  const { draft, pools, places, needed } = scene;
  const { enabled, replace } = draft.config.scaleDown;
  if (!enabled || !replace) return "it has been turned off";
  for (const { node: name } of waves) {
    if (name === undefined) continue;
    const { node, standing, member } = places.get(name) ?? {};
    if (needed.has(name)) return `the room on ${name} is needed for other pods`;
    if (!node?.ready || node.cordoned || node.deleting || member?.phase === "leaving") return `${name} is not usable`;
    if (standing?.barred) return `${standing.pool.name}: ${standing.barred.detail}`;
  }
  if (phase !== "draining" && draft.nowMs > untilMs)
    return phase === "buying" ? "its nodes did not come in time" : "its drains could not start in time";
  // The pools of this pass were read before its own orders.
  if (startedAtMs === draft.nowMs) return undefined;
  for (const { pool, placeholders, unsettled, members } of pools) {
    const awaited = waves.filter((wave) => isAwaited(wave) && wave.pool === pool.id).length;
    const coming = placeholders + members.filter((member) => member.phase === "starting").length;
    if (awaited > coming && !unsettled) return `${pool.name} did not deliver`;
  }
  return undefined;
}

/** Keeps our taint on the new nodes of the waves from `first` on, and on no others. Returns whether that is so already. */
function reserve({ draft, places }: Scene, { waves }: Consolidation, first: number): boolean {
  let isSo = true;
  for (const [index, wave] of waves.entries()) {
    const { node, standing } = places.get(wave.node ?? "") ?? {};
    const isHeld = index >= first;
    if (!node || hasDrainTaint(node) === isHeld) continue;
    isSo = false;
    // A pool that is paused gets no writes, and one that cannot be read may no longer be ours.
    if (standing?.barred?.reason === "paused" || (isHeld && !standing)) continue;
    const detail = isHeld ? "it is kept for the pods that a consolidation will move to it" : "it is open to pods";
    draft.actions.push({ kind: isHeld ? "taint" : "untaint", node, reason: RESERVED, detail });
    draft.lookAgainIn(1000);
  }
  return isSo;
}

/** It stays saved until the taints on its new nodes are seen to be gone. A node that is already empty still goes. */
function abandon(scene: Scene, consolidation: Consolidation): void {
  const { draft, observation } = scene;
  const { old, waves, phase, undoing = "" } = consolidation;
  for (const name of old) {
    const drain = draft.state.drains[name];
    const pods = observation.podsByNode.get(name) ?? [];
    if (drain && pods.some((pod) => mustLeave(pod, draft.nowMs) && pod.deletesAtMs === undefined))
      drain.undoing ??= undoing;
  }
  if (!reserve(scene, consolidation, Infinity)) return;
  // A pool that did not deliver has its backoff. Otherwise these nodes would be bought for again and again.
  if (phase === "ready") for (const name of old) spare(scene, name, undoing);
  draft.record("undo", waves.at(-1)?.pool ?? "", `the consolidation of ${old.join(", ")}: ${undoing}`);
  end(draft, consolidation);
}

function end(draft: Draft, { waves, startedAtMs }: Consolidation): void {
  for (const { pool } of waves) if (pool !== undefined) draft.markSurplus(pool, startedAtMs - CLOCK_MARGIN_MS);
  delete draft.state.consolidation;
}
