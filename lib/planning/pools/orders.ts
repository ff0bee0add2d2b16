import { formatDuration, MINUTE_MS } from "../../model/duration.ts";
import { type Failure, isLive, type Pool } from "../../model/pool.ts";
import type { Order } from "../../model/state.ts";
import { counted } from "../../model/words.ts";
import { clip, type Draft } from "../draft.ts";
import { backOff, FORGIVEN_AFTER_MS } from "./backoff.ts";
import type { PoolView } from "./view.ts";
import { followWrite, type WriteStanding } from "./writes.ts";

/** A pool with what is on its way. */
export interface PoolStanding extends PoolView, WriteStanding {
  /** How far the target is above the pool's nodes. */
  missing: number;
  /** How many of those still count as room. */
  placeholders: number;
  /** How many of those count against cluster limits. */
  owed: number;
}

export function isAllRunning({ instances, target }: Pool): boolean {
  return instances.filter(({ state }) => state === "running").length >= target;
}

export function shortfallOf(pool: Pool): number {
  return Math.max(0, pool.target - pool.instances.filter(isLive).length);
}

/**
 * Opens, fails or closes the pool's order. What is on its way comes from the pool's own target, never from what we
 * saved, so that losing the state buys nothing twice.
 */
export function followOrder(draft: Draft, view: PoolView, reported: Failure | undefined): PoolStanding {
  const { pool, provisionTimeoutMs } = view;
  const saved = draft.saved(pool.id);
  const written = followWrite(draft, view);
  // A provider may leave out the instances of a pool that is not ours, and then nothing can be said to be missing.
  const isOpaque = pool.barred?.reason === "not-ours" && pool.instances.length === 0;
  const missing = isOpaque ? 0 : Math.max(0, written.target - arrivedCount(view));
  // Timeouts do not run while the cloud's own controllers are paused.
  const isSuspended = pool.barred?.reason === "paused";
  if (!written.unsettled) {
    if (missing > 0 && !isSuspended) advance(draft, view, missing, reported);
    else close(draft, view);
  }
  noticeStalledNodes(draft, view);
  forgetOldFacts(draft, view);

  const launched = view.unregistered.filter(
    ({ createdAtMs = draft.nowMs }) => draft.nowMs - createdAtMs < provisionTimeoutMs,
  );
  const failure = saved.order?.failure;
  const standing = { ...view, ...written, missing };
  if (failure || isSuspended) {
    const coming = failure?.kind === "timeout" ? 0 : Math.min(launched.length, missing);
    return { ...standing, placeholders: coming, owed: failure ? coming : missing };
  }
  // One from an earlier raise has a timeout of its own. The latest raise times out as a whole, and backs the pool off.
  const earlierMs = Math.min((saved.order?.raisedAtMs ?? Infinity) - MINUTE_MS, draft.nowMs - provisionTimeoutMs);
  const overdue = view.unregistered.filter(({ createdAtMs = Infinity }) => createdAtMs < earlierMs).length;
  return { ...standing, placeholders: Math.max(0, missing - overdue), owed: missing };
}

function arrivedCount({ members, unregistered }: PoolView): number {
  const named = members.filter(({ instance }) => instance && instance.state !== "leaving").length;
  // A node known only by its labels may be the remains of a machine that is gone, so it needs an instance to stand for.
  const labelled = members.filter(({ instance, node }) => !instance && node.ready).length;
  return named + Math.min(labelled, unregistered.length);
}

/** Opens the pool's order, or brings it up to date. Each rise of the target starts the timeout again. */
export function noteOrder(draft: Draft, view: PoolView, target: number, unfilled: number): Order {
  const { nowMs } = draft;
  const saved = draft.saved(view.pool.id);
  const earlier = saved.order;
  const raisedAtMs = earlier && (target <= earlier.target || earlier.failure) ? earlier.raisedAtMs : nowMs;
  const timesOutAtMs = raisedAtMs + view.provisionTimeoutMs;
  saved.order = {
    startedAtMs: nowMs,
    ours: false,
    ...earlier,
    raisedAtMs,
    timesOutAtMs,
    target,
    unfilled,
    template: view.template,
  };
  return saved.order;
}

function advance(draft: Draft, view: PoolView, missing: number, reported: Failure | undefined): void {
  const { nowMs } = draft;
  const { pool } = view;
  const order = noteOrder(draft, view, pool.target, missing);

  const shortfall = shortfallOf(pool);
  if (order.failure && order.failure.kind !== "timeout" && shortfall === 0) {
    // What failed has been given back or has come after all. The rest is booting.
    Object.assign(order, { failure: undefined, receipt: undefined, tracedFromMs: undefined });
  }
  const failure = failureOf(draft, view, order, shortfall > 0 ? reported : undefined);
  if (failure) {
    const isFirst = !order.failure;
    order.failure = { ...failure, message: clip(failure.message) };
    const step = shortfall >= missing ? { from: pool.target - shortfall, to: pool.target } : undefined;
    if (isFirst && !view.barred) backOff(draft, pool.id, failure, step);
  } else if (!order.failure && !view.barred && isAllRunning(pool)) {
    // The cloud has no more news to poll for; only the nodes are left to appear.
    draft.lookAgainIn(Math.max(1000, (nowMs - order.raisedAtMs) / 10));
  }
}

function failureOf(
  draft: Draft,
  { pool, provisionTimeoutMs }: PoolView,
  order: Order,
  reported: Failure | undefined,
): Failure | undefined {
  if (order.failure?.kind === "timeout") return undefined;
  const failure = order.failure ? undefined : (launchFailure(pool) ?? reported);
  if (failure || !draft.isDue(order.timesOutAtMs)) return failure;
  const said = order.failure?.message ?? pool.instances.find(({ progress }) => progress)?.progress;
  const message = `${counted(order.unfilled, "node")} did not arrive within ${formatDuration(provisionTimeoutMs)}`;
  return { kind: "timeout", message: said ? `${message}: ${said}` : message };
}

export function launchFailure(pool: Pool): Failure | undefined {
  const failed = shortfallOf(pool) > 0 ? pool.instances.find(({ state }) => state === "failed") : undefined;
  return failed && (failed.failure ?? { kind: "rejected", message: `${failed.id} failed to launch` });
}

function close(draft: Draft, { pool }: PoolView): void {
  const saved = draft.saved(pool.id);
  const { order, backoff } = saved;
  if (!order) return;
  const startedAtMs = Math.min(order.startedAtMs, saved.lastOrder?.startedAtMs ?? Infinity);
  saved.lastOrder = { startedAtMs, endedAtMs: draft.nowMs };
  const wasDelivered = !order.failure && pool.target >= order.target;
  if (wasDelivered && backoff && backoff.failure.kind !== "timeout" && order.raisedAtMs >= backoff.untilMs)
    delete saved.backoff;
  delete saved.order;
}

/** Without a backoff, a pool whose nodes never become usable would be grown again at each start-up timeout. */
function noticeStalledNodes(draft: Draft, view: PoolView): void {
  for (const { node, phase } of view.barred ? [] : view.members) {
    const stalledAtMs = node.createdAtMs + view.startupTimeoutMs;
    if (phase === "starting") draft.isDue(stalledAtMs);
    const isNews =
      node.createdAtMs >= view.orderedSinceMs && stalledAtMs > (draft.saved(view.pool.id).backoff?.failedAtMs ?? 0);
    if (phase !== "stalled" || !isNews) continue;
    const message = `node ${node.name} was not usable within ${formatDuration(view.startupTimeoutMs)}`;
    backOff(draft, view.pool.id, { kind: "timeout", message });
  }
}

function forgetOldFacts({ nowMs, state }: Draft, { pool, startupTimeoutMs }: PoolView): void {
  const saved = state.pools[pool.id] ?? {};
  if (saved.backoff && nowMs > Math.max(saved.backoff.untilMs, saved.backoff.failedAtMs + FORGIVEN_AFTER_MS))
    delete saved.backoff;
  if (saved.lastOrder && nowMs - saved.lastOrder.endedAtMs > startupTimeoutMs + 2 * MINUTE_MS) delete saved.lastOrder;
  if (saved.surplus && nowMs > saved.surplus.untilMs) delete saved.surplus;
}
