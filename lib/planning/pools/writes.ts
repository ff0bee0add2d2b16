import { MINUTE_MS } from "../../model/duration.ts";
import { isLive } from "../../model/pool.ts";
import { LEASE_MS, type Write } from "../../model/state.ts";
import type { Draft } from "../draft.ts";
import { backOff } from "./backoff.ts";
import type { PoolView } from "./view.ts";

/** How long a read may show a pool as it was before a write. */
const STALE_READ_MS = 20_000;
/** A write that got no answer may have landed at any time in its lease. */
export const UNANSWERED_WRITE_MS = LEASE_MS + STALE_READ_MS;
/** A new pool can take this long to show in its cloud's list. */
const STALE_LIST_MS = 2 * MINUTE_MS;
/** How long a resize is tried again before its demand goes elsewhere. */
const PATIENCE_MS = MINUTE_MS;

export interface WriteStanding {
  /** The target that the pool has, or will once our last write shows. */
  target: number;
  /** The reading may be older than our last write, so nothing may rest on it. */
  unsettled: boolean;
  /** A resize whose fate is unknown. Sending it again is safe, and so is the only write allowed. */
  resend?: Write;
}

/** Compares the pool with our last write to it, and forgets that write once it can no longer mislead. */
export function followWrite(draft: Draft, { pool, barred }: PoolView): WriteStanding {
  const saved = draft.saved(pool.id);
  const { write } = saved;
  const settled = { target: pool.target, unsettled: false };
  if (!write) return settled;
  const ageMs = draft.nowMs - write.atMs;

  if (write.phase === "refused") {
    if (write.error)
      draft.problems.push({ reason: "write-refused", detail: `${pool.name}: ${write.kind}: ${write.error}` });
    if (write.kind === "grow" && write.atMs - write.firstAtMs >= PATIENCE_MS) giveUp(draft, pool.id, write);
    else if (ageMs > 3 * MINUTE_MS) delete saved.write;
    return settled;
  }

  const staleMs = write.phase === "intended" ? UNANSWERED_WRITE_MS : STALE_READ_MS;
  const windowMs = pool.origin === "offered" ? STALE_LIST_MS : staleMs;
  // A raise before the cloud has acted on a removal would keep the very instances that were to go.
  const isActedOn =
    write.kind === "grow" ||
    pool.instances.filter((instance) => isLive(instance) || instance.revocable).length <= pool.target;
  // Replacing an instance leaves the target as it was, so the target cannot show that it happened.
  if (pool.target === write.to && write.from !== write.to && isActedOn) {
    // A resize that had to be sent again gets its whole timeout.
    const wait = write.kind === "grow" && write.phase !== "seen" ? saved.order?.waits.at(-1) : undefined;
    if (wait) wait.sinceMs = Math.max(wait.sinceMs, write.atMs);
    write.phase = "seen";
    if (ageMs >= windowMs) delete saved.write;
    return settled;
  }

  const expected = { target: write.kind === "grow" ? Math.max(write.to, pool.target) : write.to, unsettled: true };
  const isLost = write.kind === "grow" && write.phase !== "seen" && pool.target === write.from;
  // A second create could make a second pool, so that one waits until the list has caught up, and is planned afresh.
  const mayRepeat = write.phase === "intended" && pool.origin !== "offered" && !barred;
  if (isLost && mayRepeat && draft.nowMs - write.firstAtMs < PATIENCE_MS) return { ...expected, resend: write };
  if (ageMs < windowMs) {
    draft.lookAgainIn(2000);
    return expected;
  }
  // With no answer of any kind, it was the function that died, which is not the pool's fault.
  if (isLost && !barred && (write.phase === "sent" || write.error)) giveUp(draft, pool.id, write);
  else delete saved.write;
  return settled;
}

function giveUp(draft: Draft, poolId: string, write: Write): void {
  const message = write.error ?? `the cloud accepted a target of ${write.to} but still shows ${write.from}`;
  backOff(draft, poolId, { kind: "rejected", message });
  delete draft.saved(poolId).write;
}
