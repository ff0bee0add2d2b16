import type { Ask } from "../config/holds.ts";
import type { Caps } from "../config/http.ts";
import { type HoldRecord, liveDemand } from "./store.ts";

/** What one delivery says about one hold. */
export interface Change {
  key: string;
  /** Its place among the sender's deliveries for this key. Without one it is an operator's, and always counts. */
  order?: number;
  /** Absent for a release. */
  want?: {
    ask: Ask;
    expiresAtMs: number;
    /** The sender repeats itself to say that the need goes on, so a repeat extends a hold that is still in force. */
    renews?: boolean;
  };
  /** From then on, no delivery that this one should shut out can ask for anything. */
  forgetAtMs: number;
}

export const OUTCOMES = ["held", "renewed", "released", "repeat", "expired", "unknown", "refused"] as const;
export type Outcome = (typeof OUTCOMES)[number];

/** What `change` comes to, and the record to save if there is anything new to remember. */
export function applyChange(
  saved: HoldRecord | undefined,
  change: Change,
  source: Caps & { name: string },
  nowMs: number,
): { outcome: Outcome; record?: HoldRecord } {
  const { key, want, order } = change;
  const live = liveDemand(saved, nowMs);
  const base = {
    source: source.name,
    key,
    order: order ?? saved?.order ?? 0,
    forgetAtMs: Math.max(change.forgetAtMs, saved?.forgetAtMs ?? 0),
  };
  if (saved && base.order < saved.order) return { outcome: "repeat" };
  const isRepeat = saved !== undefined && order === saved.order;

  if (!want) {
    if (live) return { outcome: "released", record: base };
    if (isRepeat) return { outcome: "repeat" };
    // It may have overtaken the delivery that it ends, which must then find a tombstone.
    return { outcome: "unknown", record: order !== undefined && base.forgetAtMs > nowMs ? base : undefined };
  }
  if (isRepeat) {
    if (!live || !want.renews || want.expiresAtMs <= live.expiresAtMs) return { outcome: "repeat" };
    return { outcome: "renewed", record: { ...base, demand: { ...live, expiresAtMs: want.expiresAtMs } } };
  }
  if (want.expiresAtMs <= nowMs) return { outcome: "expired" };
  const { maxHolds, maxNodes, maxPods, maxDuration } = source;
  const demand = {
    ask: want.ask,
    sinceMs: live?.sinceMs ?? nowMs,
    expiresAtMs: Math.min(want.expiresAtMs, nowMs + maxDuration),
    caps: { maxHolds, maxNodes, maxPods },
  };
  return { outcome: "held", record: { ...base, demand } };
}
