import type { Failure } from "../model/pool.ts";
import type { PoolAction } from "./actions.ts";
import { clip, type Draft } from "./draft.ts";
import { backOff } from "./pools/backoff.ts";

export type Outcome =
  { ok: true; target: number; receipt?: string; removed?: readonly string[] } | { ok: false; failure: Failure };

/** Takes a cloud's answer into the state. */
export function recordOutcome(draft: Draft, action: PoolAction, outcome: Outcome): void {
  const saved = draft.saved(action.pool);
  const { write } = saved;
  if (!write) return;
  write.atMs = draft.nowMs;
  if (action.kind === "remove") releaseDrains(draft, action.nodes ?? {}, outcome);
  if (outcome.ok) {
    Object.assign(write, { phase: "sent", to: outcome.target });
    recordSuccess(draft, action, outcome);
    return;
  }
  const { failure } = outcome;
  const isPassing = failure.kind === "conflict" || failure.kind === "throttled";
  write.error = clip(failure.message);
  draft.lookAgainIn(500);
  // That a repeat was turned away says nothing about the first try.
  if (failure.kind === "outcome-unknown" || (isPassing && action.kind === "grow" && action.isRepeat)) return;
  if (isPassing || action.kind !== "grow") {
    write.phase = "refused";
    return;
  }
  delete saved.write;
  backOff(draft, action.pool, failure, action);
}

/** A drain whose node the cloud is known not to be removing may be undone, or tried again, at once. */
function releaseDrains({ state }: Draft, nodes: Readonly<Record<string, string>>, outcome: Outcome): void {
  if (!outcome.ok && outcome.failure.kind === "outcome-unknown") return;
  for (const [instanceId, name] of Object.entries(nodes)) {
    if (!outcome.ok || !outcome.removed?.includes(instanceId)) delete state.drains[name]?.removingAtMs;
  }
}

function recordSuccess(draft: Draft, action: PoolAction, outcome: Outcome & { ok: true }): void {
  const { state, nowMs } = draft;
  const { counters } = state;
  const change = `${action.from} → ${outcome.target}: ${action.detail}`;
  if (action.kind === "grow") {
    const { order } = draft.saved(action.pool);
    // The first receipt covers later resizes of the same order too.
    if (order) order.receipt ??= outcome.receipt;
    counters.nodesAdded += action.to - action.from;
    counters.poolsCreated += Number(action.createsPool);
    draft.record(state.spillingSinceMs === undefined ? "grow" : "spill", action.pool, change);
    if (state.spillingSinceMs !== undefined) {
      counters.failovers++;
      counters.failoverSeconds += (nowMs - state.spillingSinceMs) / 1000;
      delete state.spillingSinceMs;
    }
    return;
  }
  if (action.kind === "delete-pool") counters.poolsDeleted++;
  if (action.reason === "never-registered") counters.unregisteredRemoved += outcome.removed?.length ?? 0;
  const names = action.kind === "remove" ? outcome.removed?.flatMap((id) => action.nodes?.[id] ?? []) : undefined;
  const done = names?.length ? `${action.from} → ${outcome.target}: ${names.join(", ")}` : change;
  draft.record(action.kind, action.pool, action.kind === "delete-pool" ? action.detail : done);
  draft.lookAgainIn(1000);
}
