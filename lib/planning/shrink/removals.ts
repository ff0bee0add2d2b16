import { groupBy } from "../../model/collections.ts";
import type { Node } from "../../model/node.ts";
import { isLive } from "../../model/pool.ts";
import type { Drain } from "../../model/state.ts";
import type { Draft } from "../draft.ts";
import type { PoolStanding } from "../pools/orders.ts";

/** A drained node that only waits for its removal. */
export interface Leaver {
  drain: Drain;
  node: Node;
  standing: PoolStanding;
  instanceId: string;
  replace: boolean;
}

/** One write for each pool that is at rest, naming all its drained nodes. */
export function planRemovals(draft: Draft, leavers: readonly Leaver[]): void {
  for (const [{ pool, unsettled }, all] of groupBy(leavers, ({ standing }) => standing)) {
    if (unsettled || pool.shrinkBarred || pool.instances.filter(isLive).length !== pool.target) continue;
    const replace = all.every((leaver) => leaver.replace);
    const going = all.filter((leaver) => leaver.replace === replace);
    const nodes = Object.fromEntries(going.map(({ instanceId, node }) => [instanceId, node.name]));
    const change = { pool: pool.id, from: pool.target, to: pool.target - (replace ? 0 : going.length) };
    const detail = going.map(({ node }) => node.name).join(", ");
    if (
      !draft.write({
        kind: "remove",
        ...change,
        instanceIds: Object.keys(nodes),
        nodes,
        replace,
        reason: "drained",
        detail,
      })
    )
      continue;
    for (const { drain } of going) drain.removingAtMs = draft.nowMs;
  }
}
