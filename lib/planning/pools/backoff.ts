import { formatDuration, HOUR_MS } from "../../model/duration.ts";
import type { Failure } from "../../model/pool.ts";
import type { Backoff } from "../../model/state.ts";
import { addTo, clip, type Draft } from "../draft.ts";

/** How long after a pool's last failure its earlier ones stop counting. */
export const FORGIVEN_AFTER_MS = 3 * HOUR_MS;

/** Backs the pool off. `step` is the resize that failed, if none of it was delivered. */
export function backOff(draft: Draft, poolId: string, cause: Failure, step?: { from: number; to: number }): void {
  const { nowMs, state, config } = draft;
  const saved = draft.saved(poolId);
  const failure = { ...cause, message: clip(cause.message) };
  // Failures in one backoff, such as smaller steps that did not fit either, are one spell.
  const failures = (saved.backoff?.failures ?? 0) + (activeBackoff(saved.backoff, nowMs) ? 0 : 1);
  const waitMs = Math.min(config.scaleUp.initialBackoff * 2 ** (failures - 1), config.scaleUp.maxBackoff);
  const smaller = failure.kind === "quota" && step ? Math.floor((step.to - step.from) / 2) : 0;
  const ceiling = step && smaller > 0 ? step.from + smaller : undefined;
  saved.backoff = { failure, failures, failedAtMs: nowMs, untilMs: nowMs + waitMs, ceiling };
  state.spillingSinceMs = nowMs;
  // What was bought no longer covers the pods that it was bought for.
  delete state.round;
  addTo(state.counters.failedScaleUps, failure.kind);
  draft.record("failure", poolId, `${failure.kind}: ${failure.message} (backing off for ${formatDuration(waitMs)})`);
}

export function activeBackoff(backoff: Backoff | undefined, nowMs: number): Backoff | undefined {
  return backoff && backoff.untilMs > nowMs ? backoff : undefined;
}
