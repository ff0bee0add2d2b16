import type { Note } from "../model/reasons.ts";
import type { Report } from "../model/status.ts";
import type { Action } from "../planning/actions.ts";
import type { PoolView } from "../planning/pools/view.ts";
import type { Cluster } from "./cluster.ts";
import { decide } from "./decide.ts";
import { readState } from "./lease.ts";
import { readDetails, readOverview } from "./observe.ts";

export type { PoolView };

export interface ActionSummary extends Note {
  kind: Action["kind"];
  pool?: string;
  node?: string;
  from?: number;
  to?: number;
}

export interface NodeVerdict extends Note {
  node: string;
  pool?: string;
}

export interface Preview {
  actions: ActionSummary[];
  report: Report;
  nodes: NodeVerdict[];
  pools: PoolView[];
}

/** What a pass would do now, and why. Only reads. */
export async function preview(cluster: Cluster, deadlineMs: number): Promise<Preview> {
  const { state } = await readState(cluster, deadlineMs);
  const sight = await readOverview(cluster, state, deadlineMs);
  const observation = await readDetails(sight, { podsOf: "all", movesPods: true });
  const plan = await decide(cluster, observation, state, sight.owners, deadlineMs);
  const nameOf = (id: string): string => plan.pools.find(({ pool }) => pool.id === id)?.pool.name ?? id;
  const actions = plan.actions.map((action): ActionSummary => {
    const { kind, reason, detail } = action;
    if ("request" in action)
      return { kind, reason, detail: `${action.request.namespace}/${action.request.name}: ${detail}` };
    return { kind, pool: nameOf(action.pool), from: action.from, to: action.to, reason, detail };
  });
  return { actions, report: plan.report, nodes: [], pools: plan.pools };
}
