import { MINUTE_MS } from "../../model/duration.ts";
import type { Node } from "../../model/node.ts";
import type { DisruptionBudget, Pod } from "../../model/pod.ts";
import type { Drain } from "../../model/state.ts";
import { counted } from "../../model/words.ts";
import type { Draft } from "../draft.ts";
import { delaysDeletion, type EvictionRules, isEvictedDaemon, mustLeave, podKey } from "./blockers.ts";
import type { EvictionGate } from "./consolidation/waves.ts";
import { SCHEDULER_LAG_MS } from "./scene.ts";

const DELETION_DELAY_MS = 2 * MINUTE_MS;

/** Plans one pass's evictions, within what the budgets allow for all drains together. */
export class Evictions {
  readonly #draft: Draft;
  readonly #rules: EvictionRules;
  readonly #gate?: EvictionGate;
  readonly #spent = new Map<DisruptionBudget, number>();

  /** `gate` paces the drains of a consolidation, which evict nothing without one. */
  constructor(draft: Draft, rules: EvictionRules, gate?: EvictionGate) {
    this.#gate = gate;
    this.#draft = draft;
    this.#rules = rules;
  }

  /** Takes the next step on a tainted node. Returns whether nothing is left but to remove it. */
  advance(drain: Drain, node: Node, all: readonly Pod[]): boolean {
    const draft = this.#draft;
    const { nowMs } = draft;
    // The pods were read after `nowMs`, so from then on they include any that was bound as the taint went on.
    if (!draft.isDue((drain.taintedAtMs ??= nowMs) + SCHEDULER_LAG_MS)) return false;
    const pods = all.filter((pod) => mustLeave(pod, nowMs));
    if (pods.length > 0) {
      // A slow shutdown is progress until its grace period is over.
      if (pods.some(({ deletesAtMs }) => deletesAtMs !== undefined) && nowMs - drain.progressAtMs > MINUTE_MS)
        drain.progressAtMs = nowMs - 30_000;
      const next = pods
        .filter(({ deletesAtMs }) => deletesAtMs === undefined)
        .map((pod) => ({ pod, turn: drain.pods.indexOf(podKey(pod)) }))
        .sort((a, b) => a.turn - b.turn)
        .map(({ pod }) => pod)
        .filter(
          (pod) => drain.cause !== "consolidation" || this.#gate?.(pod, node, this.#rules.budgetsOf(pod).length > 0),
        )
        .filter((pod) => this.#spend(pod));
      this.#evict(drain, node, next);
      return false;
    }
    if (drain.emptiedAtMs === undefined) {
      drain.emptiedAtMs = drain.progressAtMs = nowMs;
      const daemons = all.filter((pod) => isEvictedDaemon(pod, drain.pods.length > 0));
      this.#evict(drain, node, daemons);
      if (daemons.length > 0) return false;
    }
    // An evicted pod that finds no room must get the chance to have its node back.
    const waitMs = delaysDeletion(node) ? DELETION_DELAY_MS : drain.pods.length > 0 ? SCHEDULER_LAG_MS : 0;
    return draft.isDue(drain.emptiedAtMs + waitMs);
  }

  #evict(drain: Drain, node: Node, pods: readonly Pod[]): void {
    if (pods.length > 0)
      this.#draft.actions.push({ kind: "evict", node, pods, reason: drain.cause, detail: counted(pods.length, "pod") });
  }

  /** The API server enforces the budgets. This only saves asking for what it would refuse. */
  #spend(pod: Pod): boolean {
    const [budget] = pod.ready ? this.#rules.budgetsOf(pod) : [];
    if (!budget) return true;
    const spent = this.#spent.get(budget) ?? 0;
    this.#spent.set(budget, spent + 1);
    return spent < budget.disruptionsAllowed;
  }
}
